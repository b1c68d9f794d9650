"""Gives commands ten times the rows, environments or runs, and fails if time or memory grows faster than that.

Time is the CPU's, children included, so other work on the machine matters little.
Each figure is the least of its rounds.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import numpy as np
from _common import FORAGE, write_data
from load import MEASURE, MILLION, columns, minari

# Ten, and room for data that outgrows the CPU's caches, and for the moment at which garbage is collected.
MOST_TIME, MOST_MEMORY = 12, 11
ROUNDS = 3
SMALL = "--device cpu --threads 1 hidden=[32,32] eval.episodes=1"


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


Costs = Iterator[tuple[str, Cost]]


def cost(command: str, rounds: int = ROUNDS) -> Cost:
    measured = []
    for _ in range(rounds):
        launcher = [sys.executable, "-S", "-c", MEASURE, FORAGE]
        done = subprocess.run([*launcher, *command.split()], capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"forage {command}\n{done.stderr}")
        _, seconds, peak = map(float, done.stdout.split())
        measured.append((seconds, peak / (1 << 20)))
    return Cost(*map(min, zip(*measured)))


def rows(times: int) -> Costs:
    write_data(Path("data.hdf5"), times * MILLION)
    yield "1M rows: load", cost("data info data.hdf5")
    yield "1M rows: audit", cost("data check data.hdf5")
    train = f"train iql --data data.hdf5 {SMALL} --steps 100 checkpoint.every=20 validation.share=0.1 --out iql"
    yield "1M rows: train, validate, save", cost(f"{train} --force")
    os.remove("data.hdf5")

    minari(Path("minari.hdf5"), columns(times * MILLION, successors=True))
    yield "1M rows: audit Minari", cost("data check minari.hdf5")
    os.remove("minari.hdf5")

    table = columns(MILLION // 10)
    names = [f"obs_{i}" for i in range(17)] + [f"action_{i}" for i in range(6)] + ["reward", "terminal", "timeout"]
    np.savetxt("rows.csv", np.column_stack(list(table.values())), "%.6g", ",")
    Path("data.csv").write_text(",".join(names) + "\n" + times * Path("rows.csv").read_text())
    yield "100k rows: audit CSV", cost("data check data.csv")

    steps = times * MILLION
    fill = f"train dqn --env CartPole-v1 {SMALL} num_envs=100 buffer_size={steps} learning_starts={2 * steps} --out dqn"
    fill += f" eval.every=0 log.every=10000 checkpoint.every={steps // 2}"
    yield "buffer of 1M: fill, save", cost(f"{fill} --steps {steps}", 1)
    yield "buffer of 1M: continue", cost(f"{fill} --steps {steps + 100}", 1)


def environments(times: int) -> Costs:
    """Each copy makes the same steps at either size."""
    for name, copies, steps, settings in (
        ("PPO, CartPole", 1024, 64, "ppo --env CartPole-v1 rollout_steps=32 epochs=1 batch_size=1024"),
        ("PPO, Hopper", 64, 64, "ppo --env Hopper-v5 rollout_steps=32 epochs=1 batch_size=256"),
        ("MAPPO, Overcooked", 64, 128, "mappo --env Overcooked/cramped_room rollout_steps=64 epochs=1 batch_size=256"),
        ("SAC, Pendulum", 16, 100, "sac --env Pendulum-v1 batch_size=32 learning_starts=100"),
    ):
        size = f"num_envs={times * copies} --steps {times * copies * steps} eval.every=0 checkpoint.every=0"
        yield f"{copies} copies: {name}", cost(f"train {settings} {SMALL} {size} --out run --force", 2)


def runs(times: int) -> Costs:
    def write(name: str, rates: int, seeds: int) -> None:
        settings = {"device": "cpu", "threads": 1, "hidden": [8], "eval.every": 1, "log.every": 1, "eval.episodes": 1}
        sweep = {
            "steps": 20,
            "seeds": list(range(seeds)),
            "tasks": [{"name": task, "data": "data.hdf5", "env": "Pendulum-v1"} for task in ("a", "b")],
            "set": settings,
            "algos": {"bc": {"grid": {"learning_rate": [(i + 1) / 10_000 for i in range(rates)]}}},
        }
        Path(name).write_text(json.dumps(sweep))

    cost("collect random --env Pendulum-v1 --steps 2000 --out data.hdf5", 1)
    write("planned.yaml", 50, 10 * times)
    yield "1,000 runs: plan", cost("sweep planned.yaml --dry-run")
    write("swept.yaml", 2 * times, 5)
    yield "20 runs: sweep", cost("sweep swept.yaml --jobs 2", 1)
    yield "20 runs: sweep, when all are done", cost("sweep swept.yaml --jobs 2")
    yield "20 runs: report", cost("report runs/swept")


def measure(costs: Callable[[int], Costs], times: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        return dict(costs(times))


def main() -> None:
    parts = {part.__name__: part for part in (rows, environments, runs)}
    only = os.environ.get("SCALE_PART")
    if only and only not in parts:
        sys.exit(f"SCALE_PART must be one of: {', '.join(parts)}")
    print(
        f"{'':36}{'CPU s':>8}{'at 10x':>8}{f'(≤ {MOST_TIME})':>8}{'peak MiB':>12}{'at 10x':>8}{f'(≤ {MOST_MEMORY})':>8}"
    )
    missed = []
    for part in [parts[only]] if only else parts.values():
        usual, tenfold = measure(part, 1), measure(part, 10)
        for name, small in usual.items():
            large = tenfold[name]
            time, memory = large.seconds / small.seconds, large.mebibytes / small.mebibytes
            print(
                f"{name:36}{small.seconds:8.2f}{large.seconds:8.2f}{time:7.1f}x"
                f"{small.mebibytes:12.0f}{large.mebibytes:8.0f}{memory:7.1f}x"
            )
            if time > MOST_TIME or memory > MOST_MEMORY:
                missed.append(name)
    if missed:
        sys.exit(f"grows faster than the work: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
