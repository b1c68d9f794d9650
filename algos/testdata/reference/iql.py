# case: continuous
# case: continuous deterministic=true cosine_decay=false expectile=0.9 beta=30 max_weight=2
# case: discrete
# case: continuous layer_norm=true dropout=0.1
# case: continuous activation=silu residual=true dropout=0.3 hidden=[16,24,24]
import math

import torch
from torch.nn import functional


def values(critics, b):
    if b.action.is_floating_point():
        return critics(b.obs, b.action)[..., 0]
    return critics(b.obs)[:, torch.arange(len(b.action)), b.action]


def update(run, b, number):
    cfg = run.cfg
    with torch.no_grad():
        q = values(run.critic_target, b).min(0).values
    u = q - run.value(b.obs)[:, 0]
    run.minimize("value", ((cfg.expectile - (u < 0).float()).abs() * u**2).mean())

    with torch.no_grad():
        weight = (cfg.beta * (q - run.value(b.obs)[:, 0])).exp().clamp(max=cfg.max_weight)
        y = b.reward + cfg.discount * (1 - b.terminated) * run.value(b.next_obs)[:, 0]
    mean = run.actor(b.obs).tanh()
    if not b.action.is_floating_point():
        surprise = functional.cross_entropy(run.actor(b.obs), b.action, reduction="none")
    elif cfg.deterministic:
        surprise = ((mean - b.action) ** 2).sum(1)
    else:
        surprise = -torch.distributions.Normal(mean, run.actor.state["log_std"].clamp(-20, 2).exp()).log_prob(b.action).sum(1)
    decay = (1 + math.cos(math.pi * number / cfg.steps)) / 2 if cfg.cosine_decay else 1
    run.minimize("actor", (weight * surprise).mean(), run.rate("actor") * decay)

    run.minimize("critic", sum(((member - y) ** 2).mean() for member in values(run.critic, b)))
    run.critic_target.move_toward(run.critic, cfg.target_rate)
