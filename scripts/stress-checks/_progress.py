"""How far a run has come, while it goes on."""

import os
from pathlib import Path

TAIL = 4096


def last_step(run: Path) -> int:
    """Returns the step of the last whole row in the log, or 0."""
    try:
        with open(run / "metrics.csv", "rb") as log:
            start = max(0, os.fstat(log.fileno()).st_size - TAIL)
            # One read, since an evaluation rewrites the last row, and a second would begin inside it.
            whole_rows = os.pread(log.fileno(), TAIL, start).split(b"\n")[1:-1]
    except FileNotFoundError:
        return 0
    return int(whole_rows[-1].split(b",")[0]) if whole_rows else 0
