"""Runs a page's Python in the block's own folder, with the names that the pages leave out."""

import os
import runpy
import sys
from pathlib import Path

import torch

example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "pytorch" / "forage_policy.py"))
os.chdir(Path(sys.argv[1]).parent)
runpy.run_path(sys.argv[1], {"torch": torch, "ForagePolicy": example["ForagePolicy"]})
