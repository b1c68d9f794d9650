"""Play actions in a task of gymnasium-robotics from a given place of the block, and print the states.

Usage: fetch.py ID BLOCK_XY ACTIONS, the last two as JSON.
"""

import json
import sys

import gymnasium
import gymnasium_robotics  # noqa: F401
import mujoco
import numpy as np

env = gymnasium.make(sys.argv[1]).unwrapped
env.reset(seed=0)
if env.has_object:
    env.data.qpos[15:17] = json.loads(sys.argv[2])
    mujoco.mj_forward(env.model, env.data)
states = [env._get_obs()] + [env.step(np.float32(action))[0] for action in json.loads(sys.argv[3])]
print(json.dumps([state["observation"].tolist() for state in states]))
