"""Prints the environment steps per second of another tool at Stable-Baselines3's defaults.

Usage: peer_online.py sb3|sbx|rltools ppo|sac ENV STEPS. Every network has two layers of 64.
Compiling is left out of the time: SBX trains briefly first, and RLtools builds before it starts.
"""

import importlib
import sys
import time
from typing import Any

import gymnasium
import numpy as np


def baselines(package: str, algo: str, env: str, steps: int) -> float:
    importlib.import_module("torch").set_num_threads(1)
    learner = getattr(importlib.import_module(package), algo.upper())
    model = learner("MlpPolicy", env, seed=0, device="cpu", policy_kwargs={"net_arch": [64, 64]})
    model.learn(2048 if algo == "ppo" else 200)
    before, began = model.num_timesteps, time.perf_counter()
    model.learn(steps, reset_num_timesteps=False)
    return float(model.num_timesteps - before) / (time.perf_counter() - began)


def rltools(algo: str, env: str, steps: int) -> float:
    def make() -> Any:
        return gymnasium.wrappers.RescaleAction(gymnasium.make(env), np.float32(-1), np.float32(1))

    tool = importlib.import_module("rltools")
    shared = {"enable_evaluation": False, "OPTIMIZER_ALPHA": 3e-4, "interface_name": env.split("-")[0]}
    if algo == "sac":
        batches = {"ACTOR_BATCH_SIZE": 256, "CRITIC_BATCH_SIZE": 256}
        module = tool.SAC(make, STEP_LIMIT=steps + 256, N_WARMUP_STEPS=256, **batches, **shared)
    else:
        shape = {"ACTOR_ACTIVATION_FUNCTION": "TANH", "CRITIC_ACTIVATION_FUNCTION": "TANH"}
        rollout = {"N_ENVIRONMENTS": 1, "ON_POLICY_RUNNER_STEPS_PER_ENV": 2048}
        module = tool.PPO(make, STEP_LIMIT=steps // 2048, **shape, **rollout, **shared)
    state = module.State(0)
    for _ in range(256 * (algo == "sac")):  # It cannot update before it has a whole batch.
        state.step()
    began, calls = time.perf_counter(), 1
    while not state.step():
        calls += 1
    return calls * (1 if algo == "sac" else 2048) / (time.perf_counter() - began)


if __name__ == "__main__":
    name, *work = sys.argv[1:4]
    count = int(sys.argv[4])
    if name == "rltools":
        print(rltools(work[0], work[1], count))
    else:
        print(baselines("stable_baselines3" if name == "sb3" else name, work[0], work[1], count))
