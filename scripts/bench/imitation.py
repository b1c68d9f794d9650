"""Measures the humanoid's steps against bare MuJoCo's and on two cores, and its training over two processes."""

import json
import re
import shutil
import statistics
import sys
import tempfile

from _common import FORAGE, ROOT, output_of

# mpirun listens on every interface, so it gets a network that has only loopback.
ALONE = ("unshare", "-rn", "sh", "-c", 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"', "sh")


def training_rate(ranks: int) -> float:
    launcher = (*ALONE, "mpirun", "-n", ranks, "--oversubscribe", "--bind-to", "none", "--allow-run-as-root")
    with tempfile.TemporaryDirectory() as out:
        train = ("train", "ppo", "--env", "Humanoid/imitate", "--steps", 6 * 4096 * ranks, "eval.episodes=1", "--device", "cpu")
        return float(json.loads(output_of(*launcher, FORAGE, *train, "--threads", 1, "--out", out, "--json"))["steps_per_second"])


output_of(FORAGE, "setup", "--motions")
printed = output_of("go", "test", "-C", ROOT / "envs/mujoco", "-run=^$", "-bench=^BenchmarkImitate$", "-count=5")
rate, share, scaling = (statistics.median(map(float, re.findall(rf"([\d.]+) {unit}", printed))) for unit in ("steps/s", "of-bare", "x-one"))
print(f"{rate:.0f} steps/s, {share:.0%} of bare MuJoCo's (at least 70%); {scaling:.2f}x on two cores (at least 1.6x)")
reached = share >= 0.7 and scaling >= 1.6
if shutil.which("mpirun"):
    one, two = (statistics.median(rates) for rates in zip(*((training_rate(1), training_rate(2)) for _ in range(3)), strict=True))
    print(f"training: {one:.0f} steps/s alone, {two:.0f} over two processes: {two / one:.2f}x (at least 1.5x)")
    reached &= two >= 1.5 * one
else:
    print("Open MPI is not installed, so training over two processes is left out")
if not reached:
    sys.exit("a target was missed")
