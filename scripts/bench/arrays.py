"""Measures what it costs to train from a million rows in Python, beyond training from the same rows in an HDF5 file.

Each call makes one update. Memory is the growth of Python's peak, the temporary file, and the program's peak.
"""

import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from _common import ACTIONS, FORAGE, OBSERVATIONS, ROOT, write_data

sys.path.append(str(ROOT / "python"))
import forage

ROWS, ROUNDS, MB = 1_000_000, 5, 1e6


def status(process: object, field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0])


def measure(data: Any, folder: Path) -> dict[str, float]:
    seen: dict[str, float] = {}

    def look(_row: dict[str, float]) -> None:
        (child,) = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
        seen["program MB"] = status(child, "VmHWM") / MB
        seen["file MB"] = sum(file.stat().st_size for file in folder.glob("forage-*/*/*")) / MB

    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = status("self", "VmRSS"), time.perf_counter()
    forage.train(
        "iql", data, steps=1, hidden=[16], force=True, callback=look, progress=False, action={"low": -1, "high": 1}
    )
    return {"seconds": time.perf_counter() - start, "Python MB": (status("self", "VmHWM") - before) / MB} | seen


def main() -> None:
    os.environ["FORAGE_PROGRAM"] = FORAGE
    with tempfile.TemporaryDirectory() as name:
        os.chdir(name)
        tempfile.tempdir = name
        size = write_data(Path("data.hdf5"), ROWS)
        with h5py.File("data.hdf5") as file:
            arrays = {key: file[key][:] for key in file}
        names = [f"obs_{i}" for i in range(OBSERVATIONS)] + [f"action_{i}" for i in range(ACTIONS)]
        table = pd.DataFrame(np.hstack([arrays["observations"], arrays["actions"]]), columns=names)
        table = table.assign(**{key: arrays[key] for key in ("rewards", "terminals", "timeouts")})
        forms = {"HDF5 file": "data.hdf5", "arrays": arrays, "DataFrame": table}
        rounds = [{form: measure(data, Path(name)) for form, data in forms.items()} for _ in range(ROUNDS)]
    print(f"{ROWS} rows, {size / MB:.0f} MB; the median time and the most memory of {ROUNDS} calls")
    for form in forms:
        seen = {key: [r[form][key] for r in rounds] for key in rounds[0][form]}
        figures = {key: (max if "MB" in key else statistics.median)(values) for key, values in seen.items()}
        print(f"{form:10}", *(f"{value:7.2f} {key}" for key, value in figures.items()))


if __name__ == "__main__":
    main()
