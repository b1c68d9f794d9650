# case: continuous
# case: continuous actor_penalty=0.5 critic_penalty=2 policy_delay=1 target_noise=1 noise_clip=1.2
# case: continuous critic_layer_norm=false
import torch


def update(run, b, number):
    cfg = run.cfg
    with torch.no_grad():
        noise = (cfg.target_noise * torch.randn_like(b.action)).clamp(-cfg.noise_clip, cfg.noise_clip)
        next_action = (run.actor_target(b.next_obs).tanh() + noise).clamp(-1, 1)
        value = run.critic_target(b.next_obs, next_action).min(0).values[:, 0]
        value -= cfg.critic_penalty * ((next_action - b.next_action) ** 2).sum(1)
        y = b.reward + cfg.discount * (1 - b.terminated) * value
    run.minimize("critic", sum(((member[:, 0] - y) ** 2).mean() for member in run.critic(b.obs, b.action)))

    if (number + 1) % cfg.policy_delay == 0:
        action = run.actor(b.obs).tanh()
        q = run.critic(b.obs, action).min(0).values[:, 0]
        size = q.abs().mean().detach().clamp(min=cfg.least_value)
        run.minimize("actor", (cfg.actor_penalty * ((action - b.action) ** 2).sum(1) - q / size).mean())
        run.critic_target.move_toward(run.critic, cfg.target_rate)
        run.actor_target.move_toward(run.actor, cfg.target_rate)
