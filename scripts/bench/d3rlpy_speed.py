"""Measures offline updates per second on one core against the real d3rlpy, at Forage's default settings."""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from _common import forage, output_of, write_data

PEER = Path(__file__).parent / "peer_d3rlpy.py"
ROUNDS, LEAST = 3, 2
# d3rlpy's updates, Forage's, and how many rounds. CQL is only reported.
WORK = {"bc": (500, 5000, ROUNDS), "td3bc": (200, 1000, ROUNDS), "iql": (200, 1000, ROUNDS), "cql": (200, 200, 1)}


def main() -> None:
    core, reached = [min(os.sched_getaffinity(0))], True
    with tempfile.TemporaryDirectory() as name:
        data = Path(name) / "data.hdf5"
        write_data(data)
        for algo, (their_steps, steps, rounds) in WORK.items():
            train = ("train", algo, "--data", data, "--steps", steps, "--device", "cpu", "--out", Path(name) / "run")
            ours, theirs = [], []
            for _ in range(rounds):
                ours.append(forage(*train, "--force", cores=core)["steps_per_second"])
                printed = output_of(sys.executable, PEER, algo, data, their_steps, cores=core)
                theirs.append(json.loads(printed)["steps_per_second"])
            rate, other = statistics.median(ours), statistics.median(theirs)
            target = "" if algo == "cql" else f" (at least {LEAST}x)"
            print(f"{algo:6} Forage {rate:7.1f} updates/s, d3rlpy {other:6.1f}: {rate / other:.2f}x{target}", flush=True)
            reached &= algo == "cql" or rate >= LEAST * other
    if not reached:
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
