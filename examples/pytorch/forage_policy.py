"""A PyTorch module for a file from `forage export --format torch`. Copy it into your project.

policy = ForagePolicy("policy.pt")
action, state = policy(observations)  # [batch, size]; pass the state back if the policy is recurrent
action, state = policy(observations, mask=allowed)  # bool [batch, options], to forbid some choices
"""

import json

import torch
from torch import nn

ACTIVATIONS = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "elu": nn.ELU,
    "selu": nn.SELU,
    "silu": nn.SiLU,
    "gelu": nn.GELU,
    "mish": nn.Mish,
    "sigmoid": nn.Sigmoid,
    "softplus": nn.Softplus,
}
CELL_NAMES = {"weight": "weight_ih", "bias": "bias_ih", "state_weight": "weight_hh", "state_bias": "bias_hh"}


def make_layer(layer, weights, width):
    kind = layer["kind"]
    if kind == "linear":
        module = nn.Linear(layer["in"], layer["out"])
    elif kind == "layer_norm":
        module = nn.LayerNorm(width, layer["epsilon"])
    elif kind in ("gru", "lstm"):
        module = (nn.GRUCell if kind == "gru" else nn.LSTMCell)(layer["in"], layer["out"])
        weights = {CELL_NAMES[name]: value for name, value in weights.items()}
    elif kind == "leaky_relu":
        module = nn.LeakyReLU(layer.get("slope", 0.0))
    else:
        module = ACTIVATIONS[kind]()
    # The file leaves out biases of zero and gains of one.
    absent = {name: torch.full_like(value, float(name == "weight")) for name, value in module.state_dict().items()}
    module.load_state_dict(absent | weights)
    return module


def best(scores, mask):
    return (scores if mask is None else scores.masked_fill(~mask, -torch.inf)).argmax(-1, keepdim=True)


def value_of(choice, index):
    return index.new_tensor(choice["values"])[index] if "values" in choice else index + choice.get("start", 0)


def decode(parts, x, mask):
    """Turns the scores, signs and amounts of an action's parts into the values that they stand for."""
    values, masked = [], 0
    for part, own in zip(parts, x.split([part["size"] for part in parts], -1), strict=True):
        if choices := part.get("choices"):
            for choice, scores in zip(choices, own.split([choice["n"] for choice in choices], -1), strict=True):
                allowed = None if mask is None else mask[..., masked : masked + choice["n"]]
                values.append(value_of(choice, best(scores, allowed)))
                masked += choice["n"]
        elif part.get("encoding") == "signs":
            values.append(own > 0)
        else:
            values.append(own.round() if "dtype" in part else own)
    return torch.cat([value.to(x.dtype) for value in values], -1)


class ForagePolicy(nn.Module):
    """Maps raw observations to deterministic actions, in the environment's own units."""

    def __init__(self, path):
        super().__init__()
        saved = torch.load(path, weights_only=True)
        self.description, tensors = json.loads(saved["forage_policy"]), saved["state_dict"]
        if self.description["version"] > 2:
            raise ValueError(f"{path} is from a newer Forage; copy this module again from that one")
        self.layers = nn.ModuleList()
        width = self.description["observation"]["size"]
        for i, layer in enumerate(self.description["layers"]):
            prefix = f"layers.{i}."
            weights = {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}
            self.layers.append(make_layer(layer, weights, width))
            width = layer.get("out", width)
        self.register_buffer("shift", tensors.get("normalizer.shift", torch.zeros(1)))
        self.register_buffer("scale", tensors.get("normalizer.scale", torch.ones(1)))
        self.register_buffer("low", tensors.get("action.low"))
        self.register_buffer("high", tensors.get("action.high"))

    def forward(self, observation, state=None, mask=None):
        x, state = (observation - self.shift) / self.scale, dict(state or {})
        if clip := self.description.get("normalizer", {}).get("clip"):
            x = x.clamp(-clip, clip)
        for i, layer in enumerate(self.layers):
            if isinstance(layer, nn.RNNCellBase):
                state[i] = layer(x, state.get(i))
                x = state[i][0] if isinstance(layer, nn.LSTMCell) else state[i]
            else:
                x = layer(x)
        return self.action(x, None if self.description.get("ignores_masks") else mask), state

    def action(self, x, mask):
        head, parts = self.description["head"], self.description["action"].get("parts")
        if head["output"] == "constrained":
            x, logits = x.chunk(2, -1)
            logits = logits if mask is None else logits.masked_fill(~mask, -torch.inf)
            mask = logits - logits.amax(-1, keepdim=True) > logits.new_tensor(head.get("threshold", 0.0)).log()
        if "choices" in self.description["action"]:
            return value_of(parts[0].get("choices", [{}])[0] if parts else {}, best(x, mask))
        x = x[..., : len(self.low)]  # any others are log deviations
        if limit := head.get("mean_limit"):
            x = x.clamp(-limit, limit)
        if head["output"] == "tanh":
            x = x.tanh()
        if head["output"] != "clip":
            x = (self.high + self.low) / 2 + x * (self.high - self.low) / 2
        x = x.clamp(self.low, self.high)
        return decode(parts, x, mask) if parts else x
