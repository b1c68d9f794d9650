"""Measures Overcooked's steps per second, features included, against the package overcooked-ai."""

import statistics
import sys
from pathlib import Path

from _common import go_nanoseconds, output_of

LEAST = 200
rounds = [
    (1e9 / go_nanoseconds("envs/overcooked", "Step"), float(output_of(sys.executable, Path(__file__).with_name("peer_overcooked.py"))))
    for _ in range(3)
]
ours, theirs = (statistics.median(rates) for rates in zip(*rounds, strict=True))
print(f"Forage {ours:.0f} steps/s, overcooked-ai {theirs:.0f}: {ours / theirs:.0f}x (at least {LEAST}x)")
if ours < LEAST * theirs:
    sys.exit("a target was missed")
