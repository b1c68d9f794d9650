"""Measures a run's memory and its time to start.

The peak with a million rows is compared with that of a thousand. Resident memory is read as the
log reaches updates 10,000 and 100,000. Starting is timed up to the run's first checkpoint.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from _common import FORAGE, write_data

MEBIBYTE = 1 << 20


def start(data: Path, out: Path, steps: int, *settings: str) -> subprocess.Popen[bytes]:
    command = [
        FORAGE,
        "train",
        "iql",
        "--device",
        "cpu",
        "--data",
        str(data),
        "--steps",
        str(steps),
        "--out",
        str(out),
        *settings,
    ]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def wait_for(run: subprocess.Popen[bytes], condition: Callable[[], bool]) -> None:
    while not condition():
        if run.poll() is not None:
            sys.exit(f"forage train ended early, with status {run.returncode}")
        time.sleep(0.01)


def memory_at(run: subprocess.Popen[bytes], out: Path, step: int, field: str) -> int:
    """Returns a figure of /proc/PID/status once the run has logged a step."""
    log = out / "metrics.csv"
    wait_for(run, lambda: log.exists() and f"\n{step}," in log.read_text())
    lines = Path(f"/proc/{run.pid}/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))


def peak(data: Path) -> int:
    with start(data, data.with_suffix(""), 10**6) as run:
        most = memory_at(run, data.with_suffix(""), 1000, "VmHWM")
        run.kill()
    return most


def seconds_to_start(data: Path, out: Path) -> float:
    began = time.perf_counter()
    with start(data, out, 10**6) as run:
        wait_for(run, (out / "policy.safetensors").exists)
        run.kill()
    return time.perf_counter() - began


def main() -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as name:
        tiny, small, large = (Path(name) / f"{size}.hdf5" for size in ("tiny", "small", "large"))
        write_data(tiny, 1000)
        write_data(small, 20_000)
        arrays = write_data(large, 1_000_000)
        added = peak(large) - peak(tiny)
        starting = statistics.median(seconds_to_start(small, Path(name) / f"start{i}") for i in range(5))
        with start(large, Path(name) / "long", 10**6, "hidden=[64,64]") as run:
            early, late = (memory_at(run, Path(name) / "long", step, "VmRSS") for step in (10_000, 100_000))
            run.kill()

    print(
        f"a million rows ({arrays / MEBIBYTE:.0f} MiB of float32) add {added / MEBIBYTE:.0f} MiB to the peak: {added / arrays:.2f}x (at most 2x)"
    )
    print(
        f"resident memory: {early / MEBIBYTE:.1f} MiB at update 10,000 and {late / early - 1:+.2%} at 100,000 (under 2%)"
    )
    print(f"training on 20,000 rows starts in {starting:.2f} s (within 2 s)")
    if added > 2 * arrays or late >= 1.02 * early or starting > 2:
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
