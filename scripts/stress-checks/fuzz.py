"""Runs each of Go's fuzz targets for a while, and fails if one finds a fault or hardly runs."""

import os
import re
import subprocess
import sys

from _common import ROOT

SECONDS = int(os.environ.get("FUZZ_SECONDS", "30"))
FEWEST_INPUTS = 1000


def targets() -> list[tuple[str, str]]:
    return [
        (f"./{file.parent.relative_to(ROOT)}", name)
        for file in sorted(ROOT.rglob("*_test.go"))
        for name in re.findall(r"^func (Fuzz\w+)\(", file.read_text(), re.MULTILINE)
    ]


def main() -> None:
    failed = []
    for package, name in targets():
        # Go would spend up to a minute on shrinking each input that reaches new code.
        flags = ["-run=^$", f"-fuzz=^{name}$", f"-fuzztime={SECONDS}s", "-fuzzminimizetime=1x", "-parallel=1"]
        done = subprocess.run(["go", "test", *flags, package], cwd=ROOT, capture_output=True, text=True, check=False)
        inputs = max(map(int, re.findall(r"execs: (\d+)", done.stdout)), default=0)
        print(f"{package:26}{name:24}{inputs:10,} inputs")
        if done.returncode or inputs < FEWEST_INPUTS:
            failed.append(name)
            print(done.stdout + done.stderr)
    if failed:
        sys.exit(f"a fault, or under {FEWEST_INPUTS:,} inputs: {'; '.join(failed)}")


if __name__ == "__main__":
    main()
