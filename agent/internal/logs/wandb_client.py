"""Passes JSON lines from standard input to Weights & Biases: first the run, and then its rows."""

import importlib
import json
import sys

AXIS = "global_step"


def main() -> None:
    sys.path.remove("")  # A folder named wandb in the working folder is not the package.
    try:
        wandb = importlib.import_module("wandb")
    except ImportError:
        sys.exit(f"{sys.executable} has no wandb; install it, or name another Python with FORAGE_PYTHON")
    wanted = json.loads(sys.stdin.readline())
    offline = wanted.pop("offline")
    run = wandb.init(
        **wanted,
        mode="offline" if offline else "online",
        resume=None if offline else "allow",
        settings=wandb.Settings(silent=True, console="off", disable_git=True, x_disable_meta=True),
    )
    # The client drops a row whose own step is below the highest that the run has had, and a run that continues
    # goes back to its checkpoint. So that step only rises, and the charts' axis is a column with the true one.
    run.define_metric(AXIS)
    run.define_metric("*", step_metric=AXIS)
    step, place = None, run.step - 1
    for line in sys.stdin:
        if line.endswith("\n"):  # Forage may have been killed in the middle of the last.
            row = json.loads(line)
            if row["step"] != step:
                step, place = row["step"], max(row["step"], place + 1)
            run.log({**row["values"], AXIS: step}, step=place)
    run.finish()


main()
