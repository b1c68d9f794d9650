# case: continuous
# case: continuous real_share=0.25 samples=3 softness=0.5 weight=2
import torch

from . import cql, mopo, sacn


def target(run, b):
    with torch.no_grad():
        action, _ = sacn.draw(run, b.next_obs)
        return b.reward + run.cfg.discount * (1 - b.terminated) * run.critic_target(b.next_obs, action).min(0).values[:, 0]


def update(run, b, number):
    y = target(run, b)
    q = run.critic(b.obs, b.action)[..., 0]
    real = int(run.cfg.real_share * len(y))
    gaps = cql.soft_maximum(run, b, -5).mean(1) - q[:, :real].mean(1)
    run.minimize("critic", ((q - y) ** 2).mean(1).sum() + run.cfg.weight * gaps.sum())
    mopo.improve(run, b.obs, number)
