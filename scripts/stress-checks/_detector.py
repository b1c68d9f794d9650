"""Runs tests and real commands in a build that has one of Go's detectors, and gathers what it reports."""

import contextlib
import json
import re
import subprocess
import sys
import time
from pathlib import Path

from _common import ROOT, output_of
from _families import arguments, prepare


class Detector:
    """Has the detector write into `reports`, so that a fault also counts in a child whose end no test looks at."""

    def __init__(self, folder: Path, *build_flags: str) -> None:
        self.folder, self.build_flags = folder, build_flags
        self.reports, self.program = folder / "report", str(folder / "forage")
        self.failed: list[str] = []
        output_of("go", "build", "-C", ROOT, *build_flags, "-o", self.program, "./cmd/forage")

    def note(self, name: str, began: float, fault: str, remark: str = "") -> None:
        print(f"{'FAIL' if fault else 'ok':5}{name:34}{time.monotonic() - began:5.0f} s  {remark}")
        if fault:
            self.failed.append(name)
            print(fault)

    def test(self, package: str, *names: str, skip: str = "") -> None:
        """Runs the tests whose names hold one of these, or all. Each must match a test that passes."""
        began = time.monotonic()
        command = ["go", "test", *self.build_flags, "-json", "-vet=off", "-count=1", "-timeout=1h", f"-skip={skip}"]
        done = subprocess.run(
            [*command, f"-run={'|'.join(names)}", package], cwd=ROOT, capture_output=True, text=True, check=False
        )
        events = [json.loads(line) for line in done.stdout.splitlines()]
        passed, skipped = (
            {event.get("Test") for event in events if event["Action"] == action} for action in ("pass", "skip")
        )
        passed.discard(None)
        fault = "".join(
            f"no test that passes matches {name!r}\n"
            for name in names or [""]
            if not any(re.search(name, test) for test in passed)
        )
        if done.returncode:
            # A test that crashes the process has no ending.
            fault = done.stderr + "".join(e.get("Output", "") for e in events if e.get("Test") not in passed | skipped)
        self.note(package, began, fault, f"{len(passed)} tests passed, {len(skipped)} skipped")

    def command(self, name: str, *args: str) -> None:
        began = time.monotonic()
        done = subprocess.run([self.program, *args], cwd=self.folder, capture_output=True, text=True, check=False)
        self.note(name, began, f"status {done.returncode}\n{done.stderr}" if done.returncode else "")

    def train_each(self, *families: str, threads: int) -> None:
        with contextlib.chdir(self.folder):
            prepare(self.program)
        for family in families:
            self.command(f"train: {family}", *arguments(family, threads), "--out", f"runs/{family}")

    def conclude(self) -> None:
        reports = sorted(self.folder.glob(self.reports.name + ".*"))
        for report in reports:
            print(report.read_text(errors="replace"))
        if reports or self.failed:
            sys.exit(f"{len(reports)} processes left a report; failed: {'; '.join(self.failed) or 'nothing else'}")
        print("no reports")
