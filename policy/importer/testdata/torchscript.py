"""Modules that are scripted, traced and frozen, and compared with what PyTorch makes of the saved file."""

import torch
from common import case, refused, shake
from torch import nn
from torch.nn import functional

WIDE = {"Output": "clip", "Low": [-99], "High": [99]}


def mlp(*middle, out=2):
    return nn.Sequential(nn.Linear(5, 8), *middle, nn.Linear(8, out))


class Parts(nn.Module):
    def __init__(self):
        super().__init__()
        self.late, self.early, self.value = nn.Linear(8, 4), nn.Linear(5, 8), nn.Linear(8, 1)
        self.register_buffer("mean", torch.zeros(5))
        self.register_buffer("running_var", torch.ones(5))
        self.limit = 2.0


class Scaled(Parts):
    def forward(self, x):
        x = torch.clamp((x - self.mean) / torch.sqrt(self.running_var + 1e-3), -self.limit, self.limit)
        mean, _ = self.late(functional.mish(self.early(x.view(x.size(0), -1)))).chunk(2, dim=-1)
        return 1 - self.limit * torch.tanh(mean)


class WithCritic(Parts):
    def forward(self, x, greedy: bool = True):
        hidden = self.early(x)
        hidden = hidden * torch.sigmoid(hidden)
        out = self.late(hidden)[:, 1:3]
        return (out if greedy else out + torch.randn_like(out)), self.value(hidden).sin()


class InPlace(Parts):
    def forward(self, x):
        hidden = self.early(x)
        hidden.relu_()
        hidden.mul_(0.5)
        return self.late(hidden).clamp(min=-0.25)


class Choice(Parts):
    def forward(self, x):
        logits = self.late(self.early(x).relu())
        return (logits - logits.logsumexp(-1, keepdim=True)).softmax(-1).argmax(-1)


class Residual(Parts):
    def forward(self, x):
        hidden = self.early(x)
        return self.late(hidden + hidden.tanh())


class Blanked(Parts):
    def forward(self, x):
        hidden = self.early(x)
        hidden[:, :2].mul_(0.0)
        return self.late(hidden)


class Noisy(Parts):
    def forward(self, x):
        out = self.late(self.early(x))
        return out + torch.randn_like(out)


class Branching(Parts):
    def forward(self, x):
        out = self.late(self.early(x))
        return out if bool(x.sum() > 0) else -out


class Drifting(Parts):
    def forward(self, x):
        self.mean += 1.0
        return self.late(self.early(x - self.mean))


class CriticFirst(Parts):
    def forward(self, x):
        return self.value(self.early(x)), self.late(self.early(x))


def forms(name, module, only=("scripted", "traced", "frozen")):
    shake(module)
    make = {
        "scripted": lambda: torch.jit.script(module),
        "traced": lambda: torch.jit.trace(module, torch.ones(1, 5), check_trace=False),
        "frozen": lambda: torch.jit.freeze(torch.jit.script(module)),
    }
    for form in only:
        make[form]().save(f"{name}_{form}.pt")
        yield f"{name}_{form}.pt"


def check(name, module, warning="", **options):
    for file in forms(name, module):
        saved = torch.jit.load(file)

        def act(x, saved=saved):
            results = [saved(torch.from_numpy(row[None])) for row in x]
            return torch.cat([result[0] if isinstance(result, tuple) else result for result in results])

        with torch.jit.optimized_execution(False):
            case(file, act, warning=warning, **options)


def refuse(name, module, error, only=("scripted", "traced")):
    for file in forms(name, module, only):
        refused(file, error, Activation="relu", **WIDE)


def save_all():
    bends = [nn.ELU(), nn.SELU(), nn.GELU(), nn.LeakyReLU(0.3, True), nn.Softplus(), nn.CELU(), nn.SiLU(), nn.Tanh()]
    check("bends", mlp(*[layer for bend in bends for layer in (bend, nn.Linear(8, 8))]), **WIDE)
    norms = [nn.LayerNorm(8, 0.1), nn.ReLU(), nn.BatchNorm1d(8), nn.Dropout(), nn.Hardtanh(-0.5, 1.0), nn.Flatten()]
    check("norms", mlp(*norms), **WIDE)
    check("overruled", mlp(nn.ELU()), "--activation is not used", Activation="relu", **WIDE)
    check("scaled", Scaled(), Low=[-9], High=[9])
    check("scaled_once", Scaled(), "adds no other", Output="tanh", Low=[-9], High=[9])
    check("critic", WithCritic(), "the first is taken", Output="clip", Low=[-99, -99], High=[99, 99])
    check("in_place", InPlace(), **WIDE)
    check("choice", Choice())
    refused("choice_traced.pt", "ends in argmax", **WIDE)
    refused("bends_traced.pt", "--output", Low=[-1], High=[1])

    refuse("softsign", mlp(nn.Softsign()), "cannot be reproduced")
    refuse("prelu", mlp(nn.PReLU()), "torch.prelu")
    refuse("alpha", mlp(nn.ELU(0.5)), "torch.elu in a way")
    refuse("approximate", mlp(nn.GELU("tanh")), "torch.gelu with approximate")
    refuse("inner_softmax", mlp(nn.Softmax(-1)), "from a softmax")
    refuse("residual", Residual(), "two branches")
    refuse("blanked", Blanked(), "in place")
    refuse("noisy", Noisy(), "torch.randn_like")
    refuse("critic_first", CriticFirst(), "may be a critic's")
    refuse("branching", Branching(), "torch.sum", ["scripted"])
    refuse("drifting", Drifting(), "changes a constant", ["scripted"])
    torch.jit.trace(mlp(nn.Dropout()), torch.ones(1, 5), check_trace=False).save("training.pt")
    refused("training.pt", "dropout as in training", **WIDE)
