"""Runs a page's Python in the block's own folder, with a forage that cuts it down and the names that the pages leave out."""

import os
import runpy
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[2] / "python"))
import forage

block, program = sys.argv[1:]
os.environ.update(FORAGE_PROGRAM=program, FORAGE_TEST_AS_MAIN="small")
os.chdir(Path(block).parent)
rng = np.random.default_rng(0)
o, a = rng.normal(size=(400, 3)), rng.uniform(-1, 1, (400, 1))
r, d = o[:, 0] * a[:, 0], np.arange(400) % 20 == 19
data = {"observations": o, "actions": a, "rewards": r, "terminals": d}
runpy.run_path(block, {"forage": forage, "o": o, "a": a, "r": r, "d": d, "data": data})
