"""Forage's planner in eager PyTorch. It plans from the weights in a file, and writes its plan beside it.

With no file it prints the seconds for a plan at skimo's default sizes, with random weights.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

LIMIT = 0.999


class Planner:
    def __init__(self, tensors: dict[str, Tensor], settings: dict[str, Any]) -> None:
        self.t, self.cfg = tensors, settings
        self.layers: dict[str, list[tuple[Tensor, Tensor]]] = {}
        for name in sorted(name for name in tensors if name.endswith(".weight")):
            self.layers.setdefault(name.rsplit(".", 2)[0], []).append((tensors[name], tensors[name.replace("weight", "bias")]))

    def net(self, name: str, x: Tensor) -> Tensor:
        for i, (weight, bias) in enumerate(self.layers[name]):
            x = functional.elu(x) if i else x
            x = functional.linear(x, weight, bias) if weight.dim() == 2 else torch.baddbmm(bias[:, None], x.expand(len(weight), -1, -1), weight.mT)
        return x

    def score(self, name: str, x: Tensor) -> Tensor:
        x = self.net(f"{name}.first", x)
        x = torch.addcmul(self.t[f"{name}.offset"], functional.layer_norm(x, x.shape[-1:]), self.t[f"{name}.gain"])
        return self.net(f"{name}.rest", x.tanh())[..., 0]

    def sample(self, h: Tensor) -> Tensor:
        mean, log_std = self.net("prior", h).chunk(2, -1)
        return torch.addcmul(mean.clamp(-5, 5), log_std.clamp(-10, 2).exp(), torch.randn(mean.shape)).tanh()

    def plan(self, obs: Tensor, mean: Tensor, floor: float) -> tuple[Tensor, Tensor]:
        cfg, (n, _, size) = self.cfg, mean.shape
        start, guided = self.net("encoder", obs), []
        h = start.expand(cfg["plan.guided"], -1)
        for _ in range(n):
            guided.append(self.sample(h))
            h = self.net("dynamics", torch.cat([h, guided[-1]], -1))
        from_policy, deviation = torch.stack(guided), torch.full_like(mean, 2)
        discounts = cfg["discount"] ** torch.arange(n + 1)
        for _ in range(cfg["plan.iterations"]):
            z = torch.cat([torch.addcmul(mean, deviation, torch.randn(n, cfg["plan.samples"], size)).clamp(-LIMIT, LIMIT), from_policy], 1)
            h, pairs = start.expand(z.shape[1], -1), []
            for skill in z:
                pairs.append(torch.cat([h, skill], -1))
                h = self.net("dynamics", pairs[-1])
            rewards = self.score("reward", torch.cat(pairs)).view(n, -1)
            value = discounts[:n] @ rewards + discounts[n] * self.score("critic", torch.cat([h, self.sample(h)], -1)).amin(0)
            best, at = value.topk(cfg["plan.elites"])
            elites, weights = z[:, at], (cfg["plan.temperature"] * best).softmax(0)[None]
            centre = weights @ elites
            mean, deviation = centre.lerp(mean, cfg["plan.momentum"]), (weights @ (elites - centre).square()).sqrt().clamp(floor, 2)
        chosen = (weights.log() - (-torch.empty_like(weights).uniform_(1e-20, 1).log()).log()).argmax()
        return (elites[0, chosen] + deviation[0] * torch.randn(1, size)).clamp(-LIMIT, LIMIT), mean


def seconds() -> float:
    tensors: dict[str, Tensor] = {}
    shapes = {"encoder": [4, 64, 32], "prior": [32, 64, 64, 8], "dynamics": [36, 64, 64, 32]}
    for name, members in ("reward", 1), ("critic", 2):
        shapes |= {f"{name}.first": [36, 64], f"{name}.rest": [64, 64, 1]}
        tensors |= {f"{name}.gain": torch.ones(members, 1, 64), f"{name}.offset": torch.zeros(members, 1, 64)}
    for name, sizes in shapes.items():
        front = {"reward": [1], "critic": [2]}.get(name.split(".")[0], [])
        for i, outputs in enumerate(sizes[1:]):
            tensors |= {f"{name}.{i}.weight": torch.randn(*front, outputs, sizes[i]) / 8, f"{name}.{i}.bias": torch.zeros(*front, outputs)}
    settings = {"iterations": 4, "samples": 128, "guided": 16, "elites": 16, "temperature": 0.5, "momentum": 0.1}
    planner = Planner(tensors, {"discount": 0.99} | {f"plan.{key}": value for key, value in settings.items()})
    times = []
    for _ in range(250):
        times.append(time.perf_counter())
        planner.plan(torch.zeros(1, 4), torch.zeros(5, 1, 4), 0.01)
    return (time.perf_counter() - times[50]) / 200


def main() -> None:
    torch.set_num_threads(1)
    if len(sys.argv) == 1:
        print(seconds())
        return
    with safe_open(sys.argv[1], "pt") as file:
        tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        planner = Planner(tensors, json.loads(file.metadata()["settings"]))
    torch.set_rng_state(tensors["noise"])
    skill, mean = planner.plan(tensors["obs"], tensors["old"], 0.01)
    save_file({"skill": skill, "mean": mean}, Path(sys.argv[1]).with_suffix(".end"))


if __name__ == "__main__":
    with torch.inference_mode():
        main()
