"""Build and train the network of TestBlocksAndAdamWMatchPyTorch from the same seed, and print its weights and outputs."""

import json

import torch
from torch import nn

torch.manual_seed(3)
inner = nn.Sequential(nn.Linear(5, 19), nn.LayerNorm(19), nn.GELU(), nn.Dropout(0.25))
rest = [nn.Linear(19, 7), nn.ReLU(), nn.Tanh(), nn.Linear(7, 7), nn.LeakyReLU(), nn.SiLU(), nn.ELU(), nn.Linear(7, 3)]
net = nn.Sequential(inner, *rest)
x, y = torch.randn(4, 9, 5), torch.randn(4, 9, 3)
optimizer = torch.optim.AdamW(net.parameters(), 0.01, weight_decay=0.5)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 10)
for _ in range(10):
    optimizer.zero_grad()
    nn.functional.mse_loss(net(x), y).backward()
    optimizer.step()
    schedule.step()
results = {**net.state_dict(), "outputs": net.eval()(x)}
print(json.dumps({name: tensor.flatten().tolist() for name, tensor in results.items()}))
