"""Environments that hang, or leave processes behind."""

import ctypes
import multiprocessing
import os
import subprocess
import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Hangs(gymnasium.Env):
    """Hangs at the so-manyth call of one of its methods."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, at, call=1, in_c=False, seconds=100):
        self.at, self.calls_left, self.in_c, self.seconds = at, call, in_c, seconds
        self.reach("make")

    def reach(self, method):
        self.calls_left -= method == self.at
        if method == self.at and self.calls_left == 0:
            print("hanging")
            if self.in_c:
                ctypes.PyDLL(None).system(b"sleep 100")  # holds the interpreter's lock, whatever signals come
            time.sleep(self.seconds)

    def reset(self, seed=None, options=None):
        self.reach("reset")
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.reach("step")
        return np.zeros(1, np.float32), 1, False, False, {}

    def close(self):
        self.reach("close")
        print("closed")


class Helped(gymnasium.Env):
    """Observes the ids of its process and of its helpers: a child, one in its own session, a daemon and a spawned one."""

    observation_space = spaces.Box(0, np.inf, (5,))
    action_space = spaces.Discrete(2)

    def __init__(self):
        child = subprocess.Popen(["sleep", "100"])
        leader = subprocess.Popen(["sleep", "100"], start_new_session=True)
        daemon = subprocess.check_output("sleep 100 >/dev/null & echo $!", shell=True, start_new_session=True)
        self.pool = multiprocessing.get_context("spawn").Pool(1)
        self.pids = [os.getpid(), child.pid, leader.pid, int(daemon), self.pool.apply_async(os.getpid).get(60)]

    def reset(self, seed=None, options=None):
        return np.array(self.pids, np.float32), {}


gymnasium.register("Hangs-v0", Hangs, disable_env_checker=True)
gymnasium.register("Helped-v0", Helped, disable_env_checker=True)
