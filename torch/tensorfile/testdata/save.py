"""Saves tensors in every way that PyTorch can, and prints what each file should be read as."""

import collections
import json
import os
import pickle
import sys
import warnings

import numpy as np
import safetensors.torch
import torch
from torch import nn

warnings.simplefilter("ignore")
os.chdir(sys.argv[1])
torch.manual_seed(0)
expected = {}


def expect(path, form, tensors):
    expected[path] = {
        "format": form,
        "tensors": [
            {
                "name": name,
                "dtype": str(t.dtype).removeprefix("torch."),
                "shape": list(t.shape),
                "values": t.detach().double().flatten().tolist(),
            }
            for name, t in tensors.items()
        ],
    }


def save(name, thing, tensors, protocols=(2,), legacy=True):
    for protocol in protocols:
        torch.save(thing, f"{name}{protocol}.pt", pickle_protocol=protocol)
        expect(f"{name}{protocol}.pt", "torch-zip", tensors)
        if legacy:
            path = f"{name}{protocol}.legacy"
            torch.save(thing, path, pickle_protocol=protocol, _use_new_zipfile_serialization=False)
            expect(path, "torch-legacy", tensors)


class Tagged(torch.Tensor):
    pass


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(3, 4), nn.LeakyReLU(0.2), nn.BatchNorm1d(4))
        self.memory = nn.LSTM(4, 2)
        self.scale = nn.Parameter(torch.ones(2))
        self.register_buffer("steps", torch.tensor(7))

    def forward(self, x):
        return self.memory(self.body(x))[0] * self.scale


class Command:
    def __reduce__(self):
        return os.system, ("touch ran",)


Pair = collections.namedtuple("Pair", "first second")

x = torch.randn(4, 5)
views = {
    "whole": x,
    "transposed": x.t(),
    "rows": x[1:],
    "strided": x[1::2, ::3],
    "expanded": x[2].expand(2, 3, 5),
    "permuted": x.view(2, 2, 5).permute(2, 0, 1),
    "scalar": x[3, 4],
    "empty": x[:0],
    "nothing": torch.zeros(0, 3, dtype=torch.int64),
    "parameter": nn.Parameter(x * 2),
    "subclass": x.as_subclass(Tagged),
    "größe": x[0],
}
save("views", views, views, protocols=(1, 2, 3, 4, 5))
save("bare", x, {"": x})

names = ["float16", "bfloat16", "float64", "int8", "int16", "int32", "int64", "uint8", "bool"]
typed = {
    name: (x * 40).long().to(getattr(torch, name)) if "int" in name else x.to(getattr(torch, name)) for name in names
}
save("types", typed, typed)
names = ["uint16", "uint32", "uint64", "float8_e4m3fn", "float8_e5m2"]
newer = {name: (x.abs() * 40 if "int" in name else x).to(getattr(torch, name)) for name in names}
save("newer", newer, newer, legacy=False)
safetensors.torch.save_file(typed | newer, "types.safetensors")
expect("types.safetensors", "safetensors", safetensors.torch.load_file("types.safetensors"))

nested = {
    "epoch": 12,
    "best": np.float32(1.5),
    "seed": -(2**70),
    "mean": np.asfortranarray(np.arange(6, dtype=">f8").reshape(2, 3)),
    "notes": np.array(["a", None], dtype=object),
    "raw": b"\x00\xff",
    "command": Command(),
    "tags": {"a"},
    "state": {0: {"step": x[0, 0]}, 1: [x[1], (x[2],)]},
    "pair": Pair(x[0], x[3]),
}
flat = {"state.0.step": x[0, 0], "state.1.0": x[1], "state.1.1.0": x[2], "pair.0": x[0], "pair.1": x[3]}
save("nested", nested, flat, protocols=(2, 5))

for protocol in (0, 4):
    with open(f"plain{protocol}.pkl", "wb") as f:
        pickle.dump({"w\n€": x.t(), "mean": np.ones(2), "rate": 0.5, "on": True}, f, protocol)
    expect(f"plain{protocol}.pkl", "pickle", {"w\n€": x.t(), "mean": torch.ones(2).double()})

net = Net().eval()
traced, scripted = torch.jit.trace(net, torch.randn(5, 3)), torch.jit.script(net)
for path, module in {"traced.pt": traced, "scripted.pt": scripted}.items():
    module.save(path)
    expect(path, "torchscript", net.state_dict())
torch.jit.trace(lambda v: v @ x, torch.randn(1, 4)).save("function.pt")
expect("function.pt", "torchscript", {"constants.0": x})

net.again = net.body[0]
net.body.owners = [net]
net.shift = x[0]
save("module", net, net.state_dict() | {"shift": x[0]}, protocols=(1, 2))

torch.save({"w": x.to_sparse()}, "sparse.pt")
torch.save({"w": torch.quantize_per_tensor(x, 0.1, 0, torch.qint8)}, "quantised.pt")
torch.save({"w": x.to("meta")}, "meta.pt")
torch.save({"w": x[0, 0].expand(10**6, 10**6)}, "vast.pt")
loop = {"w": x}
loop["items"] = [loop]
torch.save(loop, "cycle.pt")
net.body.add_module("itself", net)
torch.save(net, "module_cycle.pt")
laughs = [x]
for _ in range(60):
    laughs = [laughs, laughs]
torch.save(laughs, "laughs.pt")

# What Go wrote must load, in the mode that trusts nothing.
for path, loaded in {
    "ours.pt": torch.load("ours.pt", weights_only=True),
    "ours.safetensors": safetensors.torch.load_file("ours.safetensors"),
}.items():
    expect(path, "torch-zip" if path.endswith(".pt") else "safetensors", loaded)

json.dump(expected, sys.stdout)
