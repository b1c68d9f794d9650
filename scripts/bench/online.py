"""Measures online steps per second on one core against Stable-Baselines3, SBX and RLtools.

All train at Stable-Baselines3's default settings, with two layers of 64. The tools take turns, and
each figure is a median. SBX and RLtools are installed on first use; one that cannot be is left out.
"""

import argparse
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from _common import forage, output_of

PEER = Path(__file__).parent / "peer_online.py"
# These need other versions than the tests do, so each has a venv of its own on top of this one.
PACKAGES = {"sbx": ["sbx-rl==0.28.0"], "rltools": ["rltools[mkl]==2.2.1"]}
NAMES = {"sb3": "Stable-Baselines3", "sbx": "SBX", "rltools": "RLtools"}
SETTINGS = {
    "ppo": "num_envs=1 rollout_steps=2048 batch_size=64 epochs=10 discount=0.99 gae_lambda=0.95 log_std=0 "
    "rate_schedule=constant normalize_observations=false normalize_values=false",
    "sac": "batch_size=256 learning_starts=100 discount=0.99",
}


@dataclass(frozen=True)
class Case:
    algo: str
    env: str
    steps: int  # the peers'. Forage takes `least` times as many.
    least: int  # the ratio to reach against Stable-Baselines3
    peers: tuple[str, ...]


CASES = [
    Case("ppo", "CartPole-v1", 6144, 10, ("sb3", "sbx")),  # RLtools has no discrete actions
    Case("ppo", "Hopper-v5", 6144, 4, ("sb3", "sbx", "rltools")),
    Case("sac", "Pendulum-v1", 1000, 6, ("sb3", "sbx", "rltools")),
]


def python_for(peer: str) -> str | None:
    if peer not in PACKAGES:
        return sys.executable
    venv = Path(sys.prefix).parent / f"bench-{peer}"
    python, done, wanted = venv / "bin" / "python", venv / "installed", " ".join(PACKAGES[peer])
    if not done.exists() or done.read_text() != wanted:
        output_of(sys.executable, "-m", "venv", "--clear", venv)
        packages = sysconfig.get_path("purelib", vars={"base": str(venv)})
        Path(packages, "tests.pth").write_text(sysconfig.get_path("purelib"))
        install = subprocess.run([python, "-m", "pip", "install", "-q", *PACKAGES[peer]], capture_output=True, check=False)
        if install.returncode:
            print(f"{NAMES[peer]} does not install: {install.stderr.decode().strip().splitlines()[-1]}")
            return None
        done.write_text(wanted)
    return str(python)


def measure(case: Case, pythons: dict[str, str | None], rounds: int, out: Path) -> bool:
    """Prints the case's figures, and reports whether they reach its target."""
    core = [min(os.sched_getaffinity(0))]
    train = ("train", case.algo, "--env", case.env, "--steps", case.steps * case.least, "--device", "cpu", "--force")
    settings = f"{SETTINGS[case.algo]} hidden=[64,64] learning_rate=3e-4 eval.every=0 eval.episodes=1".split()
    rates = defaultdict(list)
    for _ in range(rounds):
        rates["Forage"].append(forage(*train, "--out", out, *settings, cores=core)["steps_per_second"])
        for peer in case.peers:
            if python := pythons[peer]:
                printed = output_of(python, PEER, peer, case.algo, case.env, case.steps, cores=core)
                rates[NAMES[peer]].append(float(printed.split()[-1]))
    median = {tool: statistics.median(values) for tool, values in rates.items()}
    print(f"{case.algo} on {case.env}")
    for tool, rate in median.items():
        line = f"  {tool:18}{rate:7.0f} steps/s ({min(rates[tool]):.0f} to {max(rates[tool]):.0f})"
        if tool != "Forage":
            line += f"; Forage is {median['Forage'] / rate:.2f}x" + f" (at least {case.least}x)" * (tool == NAMES["sb3"])
        print(line, flush=True)
    return bool(median["Forage"] >= case.least * median[NAMES["sb3"]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    pythons = {peer: python_for(peer) for peer in NAMES}
    with tempfile.TemporaryDirectory() as name:
        reached = [measure(case, pythons, rounds, Path(name) / "run") for case in CASES]
    if not all(reached):
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
