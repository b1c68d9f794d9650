# case: continuous
# case: continuous policy_delay=3 target_noise=1 noise_clip=1.2
import torch


def update(run, b, number, actor_loss=lambda q, action: -q.mean()):
    cfg = run.cfg
    with torch.no_grad():
        noise = (cfg.target_noise * torch.randn_like(b.action)).clamp(-cfg.noise_clip, cfg.noise_clip)
        next_action = (run.actor_target(b.next_obs).tanh() + noise).clamp(-1, 1)
        y = b.reward + cfg.discount * (1 - b.terminated) * run.critic_target(b.next_obs, next_action).min(0).values[:, 0]
    run.minimize("critic", sum(((member[:, 0] - y) ** 2).mean() for member in run.critic(b.obs, b.action)))

    if (number + 1) % cfg.policy_delay == 0:
        action = run.actor(b.obs).tanh()
        run.minimize("actor", actor_loss(run.critic(b.obs, action)[0], action))
        run.critic_target.move_toward(run.critic, cfg.target_rate)
        run.actor_target.move_toward(run.actor, cfg.target_rate)
