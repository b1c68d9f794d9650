# case: discrete target_every=3 target_rate=1 learning_rate=0.03
# case: discrete reward.scale=3
# case: discrete reward.scale=3 huber_delta=0
import torch
from torch.nn import functional


def update(run, b, number):
    cfg = run.cfg
    with torch.no_grad():
        best = run.actor(b.next_obs).argmax(1, keepdim=True)
        y = b.reward + cfg.discount * (1 - b.terminated) * run.actor_target(b.next_obs).gather(1, best)[:, 0]
    q = run.actor(b.obs).gather(1, b.action[:, None])[:, 0]
    run.minimize("actor", functional.smooth_l1_loss(q, y) if cfg.huber_delta else functional.mse_loss(q, y) / 2)
    if (number + 1) % cfg.target_every == 0:
        run.actor_target.move_toward(run.actor, cfg.target_rate)
