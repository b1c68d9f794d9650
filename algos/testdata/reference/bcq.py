# case: discrete
# case: discrete threshold=0.9 logit_penalty=0.5 target_every=3 target_rate=1 reward.scale=3
import torch
from torch.nn import functional


def update(run, b, number):
    cfg, rows = run.cfg, torch.arange(len(b.action))
    with torch.no_grad():
        q, logits = run.actor(b.next_obs).chunk(2, 1)
        likelihood = logits.softmax(1)
        best = q.where(likelihood / likelihood.amax(1, keepdim=True) > cfg.threshold, -torch.inf).argmax(1)
        y = b.reward + cfg.discount * (1 - b.terminated) * run.actor_target(b.next_obs)[rows, best]
    q, logits = run.actor(b.obs).chunk(2, 1)
    cloning = functional.cross_entropy(logits, b.action) + cfg.logit_penalty * (logits.log_softmax(1) ** 2).mean()
    run.minimize("actor", functional.smooth_l1_loss(q[rows, b.action], y) + cloning)
    if (number + 1) % cfg.target_every == 0:
        run.actor_target.move_toward(run.actor, cfg.target_rate)
