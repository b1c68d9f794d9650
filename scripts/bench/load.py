"""Times `forage data check` against h5py and NumPy reading, hashing and finite-checking the same arrays.

Forage's time is its whole process; the peer's leaves out starting Python. Files come from the page cache.
"""

import hashlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

FORAGE = os.environ.get("FORAGE", str(Path(__file__).parents[2] / "bin" / "forage"))
ROUNDS, MILLION, EPISODE = 5, 1_000_000, 1000
OBSERVATIONS, ACTIONS = 17, 6
MEASURE = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss)
sys.exit(status != 0)
"""

Columns = dict[str, NDArray[Any]]


def columns(rows: int, dtype: str = "f4", successors: bool = False) -> Columns:
    """Returns random walks with the sizes of HalfCheetah."""
    rng = np.random.default_rng(0)
    walks = rng.standard_normal((rows // EPISODE, EPISODE + 1, OBSERVATIONS), np.float32).cumsum(1, dtype)
    table: Columns = {
        "observations": walks[:, :-1].reshape(rows, -1),
        "actions": rng.random((rows, ACTIONS), np.float32),
        "rewards": rng.random(rows).astype(dtype),
        "terminals": np.zeros(rows, bool),
        "timeouts": np.arange(rows) % EPISODE == EPISODE - 1,
    }
    if successors:
        table["next_observations"] = walks[:, 1:].reshape(rows, -1)
    return table


def flat(path: Path, table: Columns, compression: str | None = None) -> None:
    with h5py.File(path, "w") as file:
        for key, values in table.items():
            file.create_dataset(key, data=values, compression=compression)


def minari(path: Path, table: Columns) -> None:
    with h5py.File(path, "w") as file:
        for i in range(len(table["rewards"]) // EPISODE):
            own = {key: values[i * EPISODE : (i + 1) * EPISODE] for key, values in table.items()}
            own["observations"] = np.concatenate([own["observations"], own.pop("next_observations")[-1:]])
            own["terminations"], own["truncations"] = own.pop("terminals"), own.pop("timeouts")
            for key, values in own.items():
                file.create_dataset(f"episode_{i}/{key}", data=values, chunks=True)


def peer(path: Path) -> tuple[float, float]:
    """Returns the wall and processor seconds."""
    start, cpu = time.perf_counter(), time.process_time()
    digest, kept = hashlib.sha256(), []

    def take(group: h5py.Group) -> None:
        for item in group.values():
            if isinstance(item, h5py.Group):
                take(item)
            else:
                kept.append(item[()])
                digest.update(kept[-1].data)
                assert np.isfinite(kept[-1]).all()

    with h5py.File(path) as file:
        take(file)
    seconds = time.perf_counter() - start, time.process_time() - cpu
    # take refers to itself, so the arrays would linger. Forage would then always be the one to
    # touch new memory, which is slow on a virtual machine.
    kept.clear()
    return seconds


def forage(path: Path) -> tuple[float, ...]:
    """Returns the wall and processor seconds and the peak bytes.

    A small process starts it, since a child's peak is never below the size of its parent.
    """
    command = [sys.executable, "-S", "-c", MEASURE, FORAGE, "data", "check", str(path)]
    return tuple(map(float, subprocess.check_output(command).split()))


def measure(path: Path) -> list[float]:
    """Returns the medians of what forage and then peer return."""
    rounds = [(*forage(path), *peer(path)) for _ in range(ROUNDS)]
    return [statistics.median(values) for values in zip(*rounds)]


def main() -> None:
    one, two = OBSERVATIONS + ACTIONS + 1, 2 * OBSERVATIONS + ACTIONS + 1
    cases: dict[str, tuple[int, Callable[[Path], None]]] = {
        "1M rows": (MILLION * one, lambda path: flat(path, columns(MILLION))),
        "10M rows": (10 * MILLION * one, lambda path: flat(path, columns(10 * MILLION))),
        "1M, successors": (MILLION * two, lambda path: flat(path, columns(MILLION, successors=True))),
        "1M, float64": (MILLION * one, lambda path: flat(path, columns(MILLION, "f8"))),
        "1M, gzip": (MILLION * one, lambda path: flat(path, columns(MILLION), "gzip")),
        "1M, lzf": (MILLION * one, lambda path: flat(path, columns(MILLION), "lzf")),
        "1M, Minari": (MILLION * two, lambda path: minari(path, columns(MILLION, "f8", successors=True))),
    }
    print(f"{'':16}{'Forage s':>10}{'h5py s':>10}{'time (≤ 2)':>12}{'CPU time':>10}{'peak / float32 arrays (≤ 2)':>29}")
    seconds, missed = {}, []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.hdf5")
        flat(path, columns(EPISODE))
        floor = forage(path)[2]
        for name, (values, write) in cases.items():
            write(path)
            wall, cpu, peak, peer_wall, peer_cpu = measure(path)
            seconds[name], memory = wall, (peak - floor) / (4 * values)
            print(f"{name:16}{wall:10.3f}{peer_wall:10.3f}{wall / peer_wall:12.2f}{cpu / peer_cpu:10.2f}{memory:29.2f}")
            if max(wall / peer_wall, memory) > 2:
                missed.append(name)
    growth = seconds["10M rows"] / seconds["1M rows"]
    print(f"Ten million rows take {growth:.1f} times as long as one million (≤ 12).")
    if growth > 12:
        missed.append("growth")
    if missed:
        sys.exit(f"a target was missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
