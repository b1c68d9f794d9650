"""Checks that replayed updates on a dataset of over 8 MiB end with the weights of plain ones. gpu-check runs it."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from _common import FORAGE, write_data

ROWS = 300_000  # 20 MB of observations
STEPS = 300


def train(algo: str, device: str, folder: Path, graphs: str) -> tuple[str, str]:
    """Returns the hash of the weights, and the messages."""
    command = [FORAGE, "train", algo, f"graphs={graphs}", "--steps", str(STEPS), "--device", device, "--force", "--json"]
    command += ["--data", str(folder / "data.hdf5"), "--out", str(folder / "run")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)["weights_sha256"], done.stderr


def fault_of(algo: str, device: str, folder: Path) -> str:
    plain, _ = train(algo, device, folder, "false")
    replayed, messages = train(algo, device, folder, "true")
    for line in messages.splitlines():
        if "replayed" in line:  # A step that falls back gives the right weights, and says so.
            return line
    return "" if replayed == plain else "the weights differ"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        write_data(Path(name) / "data.hdf5", ROWS)
        faults = {algo: fault_of(algo, sys.argv[1], Path(name)) for algo in ("iql", "td3bc")}
    for algo, fault in faults.items():
        print(f"{algo} on {ROWS} rows, replayed against plain: {fault or 'ok'}")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
