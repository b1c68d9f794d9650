"""How far a run has come, while it goes on."""

import os
from pathlib import Path


def last_step(run: Path) -> int:
    """Returns the step of the last whole row in the log, or 0."""
    try:
        with open(run / "metrics.csv", "rb") as log:
            log.seek(max(0, os.fstat(log.fileno()).st_size - 4096))
            whole_rows = log.read().split(b"\n")[1:-1]
    except FileNotFoundError:
        return 0
    return int(whole_rows[-1].split(b",")[0]) if whole_rows else 0
