"""Print orthogonal matrices, and a GRU and an LSTM on two sequences of which the first restarts at step 2."""

import json

import torch
from torch import nn

torch.manual_seed(5)
results = {"orthogonal": {"wide": nn.init.orthogonal_(torch.empty(3, 7), 2), "tall": nn.init.orthogonal_(torch.empty(7, 3), 0.5)}}
for name, kind, parts in [("gru", nn.GRU, 1), ("lstm", nn.LSTM, 2)]:
    layer = kind(3, 5)
    x, state = torch.randn(4, 2, 3), torch.randn(1, 2, 5 * parts)
    halves = []
    for half in x.split(2):
        output, state = layer(half, state if parts == 1 else state.chunk(2, -1))
        last = state if parts == 1 else torch.cat(state, -1)
        state = last * torch.tensor([[0.0], [1.0]])
        halves.append(output)
    outputs = torch.cat(halves)
    outputs.square().sum().backward()
    results[name] = {**layer.state_dict(), "outputs": outputs, "last": last, "gradient": layer.weight_hh_l0.grad}
print(json.dumps({name: {key: x.flatten().tolist() for key, x in tensors.items()} for name, tensors in results.items()}))
