"""Take three steps of the ensemble's loss from the weights and batch in a file, and print the new weights."""

import json
import sys

import torch
from safetensors.torch import load_file
from torch.nn import functional

t = load_file(sys.argv[1])
names = [f"{i}.{kind}" for i in (0, 2, 4) for kind in ("weight", "bias")] + ["max_log_var", "min_log_var"]
adam = torch.optim.Adam([t[name].requires_grad_() for name in names], lr=1e-2)
members = len(t["0.weight"])
obs, action, reward, after, ended = (
    t["batch." + name].reshape(members, -1, 1) for name in ("obs", "action", "reward", "next", "terminated")
)
for _ in range(3):
    loss = 0
    for e in range(members):
        x = (torch.cat([obs[e], action[e]], 1) - t["inputs.shift"]) / t["inputs.scale"]
        for i, decay in (0, 0.125), (2, 0.25), (4, 0.5):
            x = functional.linear(x, t[f"{i}.weight"][e], t[f"{i}.bias"][e])
            x = functional.silu(x) if i < 4 else x
            loss = loss + decay * t[f"{i}.weight"][e].square().sum() / 2
        log_var = t["max_log_var"] - functional.softplus(t["max_log_var"] - x[:, 2:4])
        log_var = t["min_log_var"] + functional.softplus(log_var - t["min_log_var"])
        error = x[:, :2] - torch.cat([after[e] - obs[e], reward[e]], 1)
        known = torch.cat([1 - ended[e], torch.ones_like(ended[e])], 1)
        weight = (log_var.detach() / 2).exp()
        loss = loss + (known * weight * (error**2 / log_var.exp() + log_var)).mean()
        loss = loss + 0.01 * (weight.mean(0) * (t["max_log_var"] - t["min_log_var"])).sum() / members
        loss = loss + functional.binary_cross_entropy_with_logits(x[:, 4:], ended[e])
    adam.zero_grad()
    loss.backward()
    adam.step()
print(json.dumps({name: t[name].flatten().tolist() for name in names}))
