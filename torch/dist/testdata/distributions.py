"""Print what torch.distributions gives for the draws of TestDistributionsMatchPyTorch."""

import json

import torch
from torch.distributions import Categorical, Independent, Normal, TanhTransform, TransformedDistribution

torch.manual_seed(3)
mean = torch.randn(4, 3).requires_grad_()
log_std = torch.empty(3).uniform_(-1, 0).requires_grad_()
x = torch.empty(4, 3).uniform_(-1, 1).requires_grad_()

normal = Independent(Normal(mean, log_std.exp()), 1)
tanh = TransformedDistribution(normal, TanhTransform(cache_size=1))
choice = Categorical(logits=mean)

out = {"sample": normal.rsample(), "tanh_sample": tanh.rsample(), "log_prob": normal.log_prob(x), "entropy": normal.entropy()}
out["tanh_sample_log_prob"] = tanh.log_prob(out["tanh_sample"])
out["tanh_log_prob"] = tanh.log_prob(x)
out["d_mean"], out["d_log_std"], out["d_x"] = torch.autograd.grad(out["log_prob"].square().sum(), [mean, log_std, x], retain_graph=True)
(out["tanh_d_log_std"],) = torch.autograd.grad(out["tanh_sample_log_prob"].sum(), log_std)
out["choice_log_prob"], out["choice_entropy"] = choice.log_prob(torch.tensor([0, 2, 1, 1])), choice.entropy()
print(json.dumps({name: value.flatten().tolist() for name, value in out.items()}))
