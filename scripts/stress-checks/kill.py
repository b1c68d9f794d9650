"""Kills runs of every family at random moments, and compares what the same command then finishes with an unbroken run.

The seed decides the moments, but the scheduler decides the very instruction, so no two calls are quite alike.
"""

import contextlib
import hashlib
import itertools
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from signal import SIGKILL, SIGTERM, Signals

from _common import FORAGE
from _families import FAMILIES, FIT, SWEEP_RUNS, SWEEP_STEPS, arguments, prepare
from _progress import last_step

SEED = int(os.environ.get("KILL_SEED", "0"))
ONLY = os.environ.get("KILL_FAMILY", "")
MOMENTS = ("starting", "first files", "training", "saving")
KILLS = list(itertools.product(MOMENTS, (SIGKILL, SIGTERM)))
MOST_ROUNDS, PATIENCE_SECONDS = 10, 600
FIELDS = ("status", "step", "weights_sha256", "figures")


class Fault(Exception):
    pass


def runs_in(out: Path) -> list[Path]:
    return [record.parent for pattern in ("run.json", "*/run.json", "runs/*/run.json") for record in out.glob(pattern)]


def progress(out: Path) -> int:
    return sum(map(last_step, runs_in(out)))


def half_written(out: Path) -> set[Path]:
    return {file for run in runs_in(out) for file in run.glob("checkpoints/.forage-tmp-*")}


def outcome(out: Path) -> dict[str, object]:
    """Returns what must not depend on being killed."""
    found: dict[str, object] = {"what is left over": sorted(map(str, out.rglob(".forage-*")))}
    if (out / "fit.json").exists():
        found["the chosen policy"] = hashlib.sha256((out / "policy.safetensors").read_bytes()).hexdigest()
        found["the result"] = json.loads((out / "fit.json").read_text())["result"]
    for run in runs_in(out):
        record = json.loads((run / "run.json").read_text())
        found |= {f"{run.relative_to(out)}: {field}": record.get(field) for field in FIELDS}
        for file in filter(Path.is_file, run.rglob("*")):
            name = str(file.relative_to(out))
            # A stop saves a checkpoint of its own, and the others hold times.
            if re.search(r"checkpoints/step-|run\.json|tfevents", name):
                kind = re.sub(r"(step-|tfevents).*", "", name) + " (count)"
                found[kind] = int(str(found.get(kind, 0))) + 1
            else:
                found[name] = hashlib.sha256(file.read_bytes()).hexdigest()
    return found


class Victim:
    def __init__(self, name: str, command: list[str], steps: int | None) -> None:
        """Steps are those that it must log, or None if the command decides."""
        self.command = command
        self.random = random.Random(f"{SEED} {name}")
        self.counts: Counter[str] = Counter()
        self.history: list[str] = []

        unbroken = Path(tempfile.mkdtemp(dir="."))
        began = time.monotonic()
        with self.start(unbroken) as process:
            self.wait(process, lambda: progress(unbroken) > 0)
            self.seconds_to_start = time.monotonic() - began
            self.end(process, 0)
        self.wanted = outcome(unbroken)
        self.steps = progress(unbroken)
        if steps not in (None, self.steps):
            raise Fault(f"the unbroken run logged {self.steps} steps, not {steps}")

    def start(self, out: Path) -> subprocess.Popen[bytes]:
        with open("printed", "w") as printed:
            return subprocess.Popen([*self.command, "--out", out], stdout=printed, stderr=printed, process_group=0)

    def wait(self, process: subprocess.Popen[bytes], condition: Callable[[], object]) -> None:
        limit = time.monotonic() + PATIENCE_SECONDS
        while process.poll() is None and not condition():
            if time.monotonic() > limit:
                os.killpg(process.pid, SIGKILL)
                raise Fault(f"it hangs\n{Path('printed').read_text()}")
            time.sleep(0.001)

    def end(self, process: subprocess.Popen[bytes], *statuses: int) -> None:
        self.wait(process, lambda: False)
        printed = Path("printed").read_text()
        # A run that found its newest checkpoint damaged would go on from the one before, and still end well.
        if process.returncode not in statuses or "damaged" in printed:
            raise Fault(f"it ended with status {process.returncode}\n{printed}")

    def strike(self, out: Path, moment: str, signal: Signals, step: int) -> bool:
        """Starts the command and signals it. Returns False if it finished first."""
        left = half_written(out)
        files = set(out.glob("*"))
        with self.start(out) as process:
            if moment == "starting":
                time.sleep(self.random.uniform(0, self.seconds_to_start))
            elif moment == "first files":
                self.wait(process, lambda: set(out.glob("*")) - files)
                time.sleep(self.random.uniform(0, 0.02))
            else:
                earlier = progress(out)
                self.wait(process, lambda: earlier != progress(out) >= step)
                if moment == "saving":
                    self.wait(process, lambda: half_written(out) - left)
                else:
                    time.sleep(self.random.uniform(0, 0.01))
            if process.poll() is None:
                # A sweep's runs die with it, or else are left to notice.
                together = moment == "saving" or self.random.random() < 0.5
                (os.killpg if together else os.kill)(process.pid, signal)
            self.history.append(f"{signal.name} while {moment}, at step {progress(out)}")
            self.end(process, 0, -signal, 128 + signal)
        self.counts["in a write"] += bool(half_written(out) - left)
        self.counts["saved"] += process.returncode == 128 + SIGTERM
        return process.returncode != 0

    def round(self, kills: list[tuple[str, Signals]]) -> None:
        """Takes kills off the list as they land on one run, and finishes it."""
        out = Path(tempfile.mkdtemp(dir="."), "run")
        self.history.clear()
        for step in sorted(self.random.randrange(1, self.steps * 3 // 4) for _ in kills):
            if not self.strike(out, *kills[0], step):
                break
            kills.pop(0)
            self.counts["kills"] += 1
        with self.start(out) as process:
            self.end(process, 0)
        got = outcome(out)
        if different := sorted(key for key in {*got, *self.wanted} if got.get(key) != self.wanted.get(key)):
            raise Fault("".join(f"\n{key} is {got.get(key)}, not {self.wanted.get(key)}" for key in different))

    def torment(self) -> None:
        kills = self.random.sample(KILLS, len(KILLS))
        # One early kill goes first, so that it meets a run that has no checkpoint yet.
        kills.insert(0, kills.pop(next(i for i, (moment, _) in enumerate(kills) if moment in MOMENTS[:2])))
        for _ in range(MOST_ROUNDS):
            try:
                self.round(kills)
            except Fault as fault:
                raise Fault(f"after {'; '.join(self.history)}: {fault}") from None
            if not kills:
                return
        raise Fault(f"the run kept finishing before these: {kills}")


def main() -> None:
    cases: dict[str, tuple[list[str], int | None]] = {
        family: (arguments(family, 1), steps) for family, (steps, _) in FAMILIES.items()
    }
    cases["sweep"] = (["sweep", "sweep.yaml", "--jobs", "2"], SWEEP_RUNS * SWEEP_STEPS)
    cases["fit"] = (FIT, None)
    if ONLY and ONLY not in cases:
        sys.exit(f"KILL_FAMILY must be one of: {'; '.join(cases)}")
    folder = tempfile.mkdtemp(prefix="forage-kill-")
    program = shutil.copy(FORAGE, folder)
    total: Counter[str] = Counter()
    failed = []
    with contextlib.chdir(folder):
        prepare(program)
        print(f"{f'seed {SEED}':22}{'kills':>6}{'saved on SIGTERM':>18}{'in a checkpoint write':>23}")
        for name in [ONLY] if ONLY else cases:
            try:
                victim = Victim(name, [program, *cases[name][0]], cases[name][1])
                victim.torment()
            except Fault as fault:
                failed.append(name)
                print(f"{name}: {fault}")
                continue
            total += victim.counts
            print(f"{name:22}{victim.counts['kills']:6}{victim.counts['saved']:18}{victim.counts['in a write']:23}")
    if failed:
        sys.exit(f"faults in: {'; '.join(failed)}. The runs are kept in {folder}")
    shutil.rmtree(folder)
    print(f"{'all':22}{total['kills']:6}{total['saved']:18}{total['in a write']:23}")
    if not ONLY and not (total["saved"] and total["in a write"]):
        sys.exit("no kill fell inside a write, or none made a run save")


if __name__ == "__main__":
    main()
