"""Runs Go's race detector over the code that starts goroutines or is meant to be shared between them."""

import os
import tempfile
from pathlib import Path

from _detector import Detector
from _families import FAMILIES, FIT

CAMERAS = [family for family in FAMILIES if family.startswith("cameras")]

TESTS = {
    "./envs": (),
    "./envs/gym": (),
    "./envs/mujoco": ("Workers",),
    "./data": ("Hash", "EachFaultIsFound", "LeRobot"),
    "./data/internal/hdf5": (),
    "./data/replay": (),
    "./internal/framecache": (),
    "./torch": (),
    "./policy": (),
    "./examples/serve": (),
    "./agent": (),
    "./agent/rundir": (),
    "./agent/internal/logs": (),
    "./internal/commons": (),
    "./internal/progress": (),
    "./experiment/report": (),
    "./experiment/sweep": (),
    "./cmd/cli": ("SignalsSave", "SweepGoesOnAfterAFailure", "SweepLeavesNoOrphans", "Pack"),
}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        race = Detector(Path(name), "-race")
        os.environ["GORACE"] = f"log_path={race.reports} atexit_sleep_ms=0"
        os.environ["GOMAXPROCS"] = "4"  # so that there are several workers on any machine
        for package, names in TESTS.items():
            race.test(package, *names)
        race.train_each("offline", "PPO", "imitation", "team, offline", "MapGo", *CAMERAS, threads=2)
        race.command("fit", *FIT)
        race.command("data check", "data", "check", "pendulum.hdf5")
        race.command("eval", "eval", "runs/PPO", "--episodes", "8")
        race.command("sweep", "sweep", "sweep.yaml", "--jobs", "3", "--out", "swept")
        race.command("report", "report", "swept")
        race.conclude()


if __name__ == "__main__":
    main()
