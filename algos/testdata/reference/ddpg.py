# case: continuous
import torch


def update(run, b, _number):
    cfg = run.cfg
    with torch.no_grad():
        (next_q,) = run.critic_target(b.next_obs, run.actor_target(b.next_obs).tanh())
        y = b.reward + cfg.discount * (1 - b.terminated) * next_q[:, 0]
    run.minimize("critic", ((run.critic(b.obs, b.action)[0, :, 0] - y) ** 2).mean())
    run.minimize("actor", -run.critic(b.obs, run.actor(b.obs).tanh()).mean())
    run.critic_target.move_toward(run.critic, cfg.target_rate)
    run.actor_target.move_toward(run.actor, cfg.target_rate)
