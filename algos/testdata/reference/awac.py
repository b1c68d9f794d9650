# case: continuous
# case: continuous lambda=0.01 max_weight=2
import torch


def policy(run, obs):
    return torch.distributions.Normal(run.actor(obs), run.actor.state["log_std"].clamp(-20, 2).exp())


def least(critics, obs, action):
    return critics(obs, action).min(0).values[:, 0]


def update(run, b, _number):
    cfg = run.cfg
    with torch.no_grad():
        next_action = policy(run, b.next_obs).rsample().clamp(-1, 1)
        y = b.reward + cfg.discount * (1 - b.terminated) * least(run.critic_target, b.next_obs, next_action)
    run.minimize("critic", sum(((member[:, 0] - y) ** 2).mean() for member in run.critic(b.obs, b.action)))

    with torch.no_grad():
        advantage = least(run.critic, b.obs, b.action) - least(run.critic, b.obs, policy(run, b.obs).rsample().clamp(-1, 1))
        weight = (advantage / vars(cfg)["lambda"]).exp().clamp(max=cfg.max_weight)
    run.minimize("actor", -(weight * policy(run, b.obs).log_prob(b.action).sum(1)).mean())
    run.critic_target.move_toward(run.critic, cfg.target_rate)
