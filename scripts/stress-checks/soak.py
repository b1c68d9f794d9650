"""Trains for an hour, and fails if memory, threads or open files grow.

Everything that a run does repeatedly is done very often here, so that a small leak in any of it adds up.
"""

import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from _common import FORAGE
from _progress import last_step

SECONDS = 60 * float(os.environ.get("SOAK_MINUTES", "60"))
PARTS, SAMPLES_IN_A_PART = 6, 120
MOST_GROWTH = 0.02
LOG_EVERY, SAVE_EVERY, BUFFER = 20, 200, 2000
RUN = f"""
    train sac --env Hopper-v5 --device cpu --threads 1 --steps 1e12 num_envs=4 hidden=[32,32] batch_size=32
    buffer_size={BUFFER} learning_starts=200 log.every={LOG_EVERY} eval.every={SAVE_EVERY} eval.episodes=1
    checkpoint.every={SAVE_EVERY} checkpoint.keep=3 env.max_episode_steps=200
    callbacks=[{{"id":"evaluate","every":0}},{{"id":"success","window":20}}]
""".split()


class Sample(NamedTuple):
    step: float
    resident: float  # MiB
    own: float  # MiB that no file backs. The system may drop the libraries' pages, which would hide a leak.
    threads: float
    files: float


def sample(pid: int, out: Path) -> Sample:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    resident, anonymous, swapped = (int(status[name].split()[0]) / 1024 for name in ("VmRSS", "RssAnon", "VmSwap"))
    files = len(os.listdir(f"/proc/{pid}/fd"))
    return Sample(last_step(out), resident, anonymous + swapped, int(status["Threads"]), files)


def watch(run: subprocess.Popen[bytes], out: Path, errors: Path) -> Sample:
    """Returns the medians over one part of the run. They pass over the garbage collector's cycle."""
    samples = []
    for _ in range(SAMPLES_IN_A_PART):
        time.sleep(SECONDS / PARTS / SAMPLES_IN_A_PART)
        if run.poll() is not None:
            sys.exit(f"{errors.read_text()[-2000:]}\nthe run ended early, with status {run.returncode}")
        samples.append(sample(run.pid, out))
    return Sample(*map(statistics.median, zip(*samples)))


def main() -> None:
    print(f"{'minute':>8}{'step':>12}{'resident MiB':>14}{'own MiB':>10}{'threads':>9}{'files':>7}")
    parts = []
    with tempfile.TemporaryDirectory() as name:
        out, errors = Path(name, "run"), Path(name, "errors")
        program = shutil.copy(FORAGE, name)  # so that bin/forage can be built again meanwhile
        command = ["nice", "-n", "10", program, *RUN, "--out", str(out)]
        with errors.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as run:
            try:
                for i in range(PARTS):
                    parts.append(part := watch(run, out, errors))
                    print(
                        f"{(i + 0.5) * SECONDS / PARTS / 60:8.1f}{part.step:12,.0f}{part.resident:14.1f}"
                        f"{part.own:10.1f}{part.threads:9.0f}{part.files:7.0f}"
                    )
            finally:
                run.terminate()
        steps = last_step(out)

    early, late = parts[1], parts[-1]  # The first part is for the buffer to fill and the heap to settle.
    growth = (late.own - early.own) / early.resident
    print(f"{steps:,} steps, {steps // LOG_EVERY:,} log rows, {steps // SAVE_EVERY:,} evaluations and checkpoints")
    print(f"memory grew by {late.own - early.own:+.2f} MiB, {growth:+.2%} of the resident (under {MOST_GROWTH:.0%})")
    faults = {
        "memory grew": growth >= MOST_GROWTH,
        # Go adds a thread when all are in system calls, and never ends one.
        "threads grew": late.threads > early.threads + 2,
        "open files grew": late.files > early.files + 1,
        "the run was too slow to tell": early.step < BUFFER or late.step - early.step < 100 * SAVE_EVERY,
        f"SIGTERM gave status {run.returncode}": run.returncode != 128 + signal.SIGTERM,
    }
    if any(faults.values()):
        sys.exit("; ".join(fault for fault, found in faults.items() if found))


if __name__ == "__main__":
    main()
