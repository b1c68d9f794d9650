"""Plays the cases in a JSON file in the real Gymnasium, and prints what happened as JSON."""

import base64
import json
import sys

import gymnasium as gym
import mujoco
import numpy as np


def describe(space):
    if isinstance(space, gym.spaces.Discrete):
        return {"N": int(space.n)}
    # JSON has no infinity, so the bounds go as the bits of float32 values.
    return {
        "Low": space.low.astype(np.float32).view(np.uint32).tolist(),
        "High": space.high.astype(np.float32).view(np.uint32).tolist(),
    }


def adopt(task, saved):
    """Puts the task in a state that Forage saved: a header up to a zero byte, a count, values."""
    values = np.frombuffer(base64.b64decode(saved).split(b"\0", 1)[1][8:])
    if not hasattr(task, "model"):
        task.state = values[: len(task.state)].astype(task.state.dtype)
        return
    kind = mujoco.mjtState.mjSTATE_INTEGRATION
    size = mujoco.mj_stateSize(task.model, kind)
    mujoco.mj_setState(task.model, task.data, values[:size].copy(), kind)
    task.data.xpos.flat = values[size : size + task.data.xpos.size]


def play(env, episode):
    obs, _ = env.reset(seed=episode["Seed"])
    steps = []
    for i, action in enumerate(episode["Actions"] or []):
        if saved := episode["States"].get(str(i)):
            adopt(env.unwrapped, saved)
        if isinstance(env.action_space, gym.spaces.Discrete):
            action = int(action[0])
        else:
            action = np.array(action, dtype=np.float32)
        after, reward, terminated, truncated, _ = env.step(action)
        steps.append(
            {
                "Obs": after.tolist(),
                "Reward": float(reward),
                "Terminated": bool(terminated),
                "Truncated": bool(truncated),
            }
        )
    return {"First": obs.tolist(), "Steps": steps}


def run(case):
    options = case["Options"] or {}
    if options.pop("legacy_model", False):
        options["xml_file"] = gym.make("Walker2d-v4").unwrapped.fullpath
    env = gym.make(case["ID"], **options)
    return {
        "Observation": describe(env.observation_space),
        "Action": describe(env.action_space),
        "MaxSteps": env.spec.max_episode_steps,
        "Episodes": [play(env, episode) for episode in case["Episodes"]],
    }


with open(sys.argv[1]) as file:
    print(json.dumps([run(case) for case in json.load(file)]))
