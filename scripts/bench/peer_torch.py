"""Prints the updates per second of IQL or TD3+BC in eager PyTorch.

It is written as a careful user would: fused Adam, one call for a target update, the data on the
device, and no loss read back. IQL uses V from before its step, which saves it a forward pass.
"""

import argparse
import copy
import time
from collections.abc import Callable

import torch
from _common import ACTIONS, BATCH, OBSERVATIONS, ROWS
from torch import Tensor, nn

Update = Callable[[int, list[Tensor]], None]


class Trained:
    """Networks of two hidden layers, with one optimiser and a target copy."""

    def __init__(self, inputs: int, width: int, outputs: int, count: int = 1, *extra: nn.Parameter) -> None:
        self.nets = [
            nn.Sequential(
                nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, outputs)
            )
            for _ in range(count)
        ]
        self.targets = copy.deepcopy(self.nets)
        self.weights: list[Tensor] = [p for net in self.nets for p in net.parameters()]
        self.target_weights: list[Tensor] = [p for net in self.targets for p in net.parameters()]
        self.adam = torch.optim.Adam([*self.weights, *extra], lr=3e-4, fused=True)

    def minimize(self, loss: Tensor) -> None:
        self.adam.zero_grad()
        torch.autograd.backward(loss)
        self.adam.step()

    def regress(self, x: Tensor, y: Tensor) -> None:
        first, second = ((net(x) - y).square().mean() for net in self.nets)
        self.minimize(first + second)

    def least_target(self, x: Tensor) -> Tensor:
        return torch.minimum(self.targets[0](x), self.targets[1](x))

    def move_targets(self) -> None:
        with torch.no_grad():
            torch._foreach_lerp_(self.target_weights, self.weights, 0.005)


def iql(width: int) -> Update:
    log_std = nn.Parameter(torch.zeros(ACTIONS))
    critic, value = Trained(OBSERVATIONS + ACTIONS, width, 1, 2), Trained(OBSERVATIONS, width, 1)
    actor = Trained(OBSERVATIONS, width, ACTIONS, 1, log_std)

    def update(_: int, batch: list[Tensor]) -> None:
        obs, action, reward, next_obs, terminated = batch
        pair = torch.cat([obs, action], 1)
        with torch.no_grad():
            q, y = critic.least_target(pair), reward + 0.99 * (1 - terminated) * value.nets[0](next_obs)
        gap = q - value.nets[0](obs)
        value.minimize((torch.where(gap < 0, 0.3, 0.7) * gap.square()).mean())
        critic.regress(pair, y)
        critic.move_targets()
        z = (action - actor.nets[0](obs).tanh()) / log_std.exp()
        weight = torch.exp(3 * gap.detach()).clamp(max=100)
        actor.minimize((weight * (0.5 * z.square() + log_std).sum(1, keepdim=True)).mean())

    return update


def td3bc(width: int) -> Update:
    critic, actor = Trained(OBSERVATIONS + ACTIONS, width, 1, 2), Trained(OBSERVATIONS, width, ACTIONS)

    def update(number: int, batch: list[Tensor]) -> None:
        obs, action, reward, next_obs, terminated = batch
        with torch.no_grad():
            noise = torch.randn_like(action).mul(0.2).clamp(-0.5, 0.5)
            next_action = (actor.targets[0](next_obs).tanh() + noise).clamp(-1, 1)
            y = reward + 0.99 * (1 - terminated) * critic.least_target(torch.cat([next_obs, next_action], 1))
        critic.regress(torch.cat([obs, action], 1), y)
        if number % 2 == 1:
            chosen = actor.nets[0](obs).tanh()
            q = critic.nets[0](torch.cat([obs, chosen], 1))
            actor.minimize((chosen - action).square().mean() - 2.5 * q.mean() / q.detach().abs().mean())
            critic.move_targets()
            actor.move_targets()

    return update


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algo", choices=["iql", "td3bc"])
    for name in "width", "steps", "threads":
        parser.add_argument(name, type=int)
    parser.add_argument("device", type=torch.device)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)

    # The default device is set only here: while it is, every operator pays for a Python hook.
    with args.device:
        update = {"iql": iql, "td3bc": td3bc}[args.algo](args.width)
        actions = torch.empty(ROWS, ACTIONS).uniform_(-1, 1)
        table = [
            torch.randn(ROWS, OBSERVATIONS),
            actions,
            torch.randn(ROWS, 1),
            torch.randn(ROWS, OBSERVATIONS),
            torch.zeros(ROWS, 1),
        ]

    def run(steps: int) -> float:
        start = time.perf_counter()
        for number in range(steps):
            rows = torch.randint(ROWS, [BATCH], device=args.device)
            update(number, [column[rows] for column in table])
        if args.device.type == "cuda":
            torch.cuda.synchronize(args.device)
        return steps / (time.perf_counter() - start)

    run(30)  # warms up
    print(run(args.steps))


if __name__ == "__main__":
    main()
