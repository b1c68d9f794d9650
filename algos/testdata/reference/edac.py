# case: continuous
# case: continuous critics=3 eta=5
from itertools import permutations

import torch

from . import sacn


def update(run, b, number):
    action = b.action.clone().requires_grad_()
    slopes = [torch.autograd.grad(q.sum(), action, create_graph=True)[0] for q in run.critic(b.obs, action)]
    directions = [slope / (slope.norm(dim=1, keepdim=True) + 1e-10) for slope in slopes]
    similarity = sum((g * h).sum(1) for g, h in permutations(directions, 2)).mean() / (run.cfg.critics - 1)
    sacn.update(run, b, number, run.cfg.eta * similarity)
