"""Measures what a sweep costs beyond its runs, on two cores.

The same runs are trained by `forage sweep` and by hand, two single-threaded ones at a time, and
each way is timed from its first start to its last exit. The data is made here.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from _common import forage, write_data

LEAST_RATIO = 0.9
MOST_PLANNING_SECONDS = 2.0


def write_sweep(path: Path, steps: int, seeds: int, algos: dict[str, object]) -> Path:
    tasks = [{"data": "data.hdf5"}]
    path.write_text(json.dumps({"steps": steps, "seeds": list(range(seeds)), "tasks": tasks, "algos": algos}))
    return path


def by_hand(folder: Path, out: Path, steps: int, runs: int) -> float:
    def train(seed: int) -> None:
        common = ("train", "iql", "--data", folder / "data.hdf5", "--threads", 1)
        forage(*common, "--steps", steps, "--seed", seed, "--out", out / str(seed))

    start = time.perf_counter()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(train, range(runs)))
    return time.perf_counter() - start


def by_sweep(file: Path, out: Path, field: str, runs: int, *flags: str) -> float:
    start = time.perf_counter()
    result = forage("sweep", file, "--out", out, *flags)
    seconds = time.perf_counter() - start
    if result[field] != runs:
        sys.exit(f"{file.name}: {field} is {result[field]}, not {runs}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=8)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_data(folder / "data.hdf5")
        grid = {"expectile": [0.5 + i / 25 for i in range(10)], "discount": [0.9 + i / 200 for i in range(10)]}
        large = write_sweep(folder / "large.yaml", args.steps, 10, {"iql": {"grid": grid}})
        planning = statistics.median(by_sweep(large, folder / "large", "runs", 1000, "--dry-run") for _ in range(5))

        small = write_sweep(folder / "small.yaml", args.steps, args.runs, {"iql": {}})
        hand, swept = [], []
        for i in range(args.rounds):
            hand.append(args.runs * args.steps / by_hand(folder, folder / f"hand{i}", args.steps, args.runs))
            swept.append(args.runs * args.steps / by_sweep(small, folder / f"sweep{i}", "done", args.runs))

    ratio = statistics.median(swept) / statistics.median(hand)
    print(f"{args.runs} IQL runs of {args.steps} updates, median of {args.rounds} rounds")
    print(f"by hand   {statistics.median(hand):7.1f} updates/s")
    print(f"by sweep  {statistics.median(swept):7.1f} updates/s, {ratio:.1%} of that (at least {LEAST_RATIO:.0%})")
    print(f"planning 1,000 runs: {planning:.2f} s (under {MOST_PLANNING_SECONDS:.0f} s)")
    if ratio < LEAST_RATIO or planning >= MOST_PLANNING_SECONDS:
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
