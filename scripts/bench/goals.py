"""Measures MapGo's time for an update against HER's on one core, under the same schedule.

MapGo's includes its relabelling and its rollouts. Its model is fitted only once, for one epoch.
"""

import os
import statistics
import sys
import tempfile

from _common import forage

MOST = 1.5
SETTINGS = "env=Goal/World2D env.max_episode_steps=50 steps=2000 round=step updates=5 eval.every=0 eval.episodes=1"
ONE_FIT = "model.every=1e9 model.max_epochs=1 device=cpu"


def seconds(algo: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        settings = f"{SETTINGS} {ONE_FIT}".split()
        return float(forage("train", algo, *settings, "--out", out, cores=[min(os.sched_getaffinity(0))])["seconds"])


rounds = [(seconds("mapgo"), seconds("her")) for _ in range(3)]
mapgo, her = (statistics.median(times) / 5 for times in zip(*rounds, strict=True))
print(f"MapGo {mapgo:.2f} ms an update, HER {her:.2f} ms: {mapgo / her:.2f}x (at most {MOST}x)")
if mapgo > MOST * her:
    sys.exit("a target was missed")
