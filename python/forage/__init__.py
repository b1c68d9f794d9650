"""Forage from Python: arrays in, DataFrames and a policy out. All learning happens in the `forage` program.

run = forage.train("iql", data={"observations": o, "actions": a, "rewards": r, "terminals": d}, steps=20000)
action = forage.load(run.folder).act(o[0])
"""

from ._commands import evaluate, fit, report, select, sweep, train
from ._policy import Policy, load
from ._program import ForageError
from ._results import Evaluation, Fit, Ranking, Report, Run, Sweep
from ._setup import setup

__all__ = [
    "Evaluation",
    "Fit",
    "ForageError",
    "Policy",
    "Ranking",
    "Report",
    "Run",
    "Sweep",
    "evaluate",
    "fit",
    "load",
    "report",
    "select",
    "setup",
    "sweep",
    "train",
]
