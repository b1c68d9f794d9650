"""Environments such as a user might write."""

import ctypes
import json
import os
import subprocess

import gymnasium
import numpy as np
from gymnasium import spaces


class Echo(gymnasium.Env):
    """Prints its arguments and each action that it is given."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 12}  # noqa: RUF012
    observation_space = spaces.Dict(
        {"goal": spaces.Box(-1, 9, (1, 2)), "arm": spaces.Tuple([spaces.Discrete(3, start=1), spaces.Box(0, np.inf)])}
    )
    action_space = spaces.Dict(
        {
            "grip": spaces.Discrete(2, start=5),
            "keys": spaces.MultiDiscrete([2, 3]),
            "lamps": spaces.MultiBinary(2),
            "move": spaces.Box(-2, 2, (2,)),
        }
    )

    def __init__(self, render_mode=None, **arguments):
        self.render_mode = render_mode
        print(json.dumps(arguments))

    def observe(self):
        return {"goal": np.array([[7, 8]], np.float32), "arm": (2, np.array([self.steps], np.float32))}

    def reset(self, seed=None, options=None):
        self.steps = 0
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        os.write(1, f"{ {key: np.asarray(part).tolist() for key, part in action.items()} }\n".encode())
        self.steps += 1
        info = {"cost": 0.5, "height": self.steps} | ({"is_success": np.True_} if self.steps == 2 else {})
        return self.observe(), np.float32(1.5), self.steps == 2, False, info

    def render(self):
        return np.arange(18, dtype=np.uint8).reshape(2, 3, 3) if self.render_mode == "rgb_array" else None

    def close(self):
        print("closed")


class Faulty(gymnasium.Env):
    """Observes its process's id and that of a helper, and goes wrong in a chosen way at action 1."""

    observation_space = spaces.Box(0, np.inf, (2,))
    action_space = spaces.Discrete(2)

    def __init__(self, fault=None):
        self.fault = fault
        self.pids = np.array([os.getpid(), subprocess.Popen(["sleep", "60"]).pid], np.float32)

    def reset(self, seed=None, options=None):
        np.random.seed(seed)
        return self.pids.copy(), {}

    def step(self, action):
        fault = self.fault if action else None
        if fault == "raise":
            raise ValueError("the arm is stuck")
        if fault == "exit":
            raise SystemExit("no licence")
        if fault == "crash":
            ctypes.string_at(0)
        if fault == "hang":
            print("hanging")
            ctypes.PyDLL(None).sleep(60)  # holds the interpreter's lock
        obs = {"nan": self.pids * np.nan, "short": self.pids[:1]}.get(fault, self.pids.copy())
        return obs, np.nan if fault == "reward" else 0, False, False, {}


class Doors(gymnasium.Env):
    """One choice among three doors. The prize is behind door 1, and door 2 is locked."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Discrete(3)

    def __init__(self, prize=1):
        self.prize = prize

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        print("choose")
        return 0, {"action_mask": np.array([1, 1, 0], np.int8)}

    def step(self, action):
        assert action != 2
        return 0, self.prize * action, True, False, {"is_success": action == 1}


gymnasium.register("Doors-v0", Doors)
gymnasium.register("Echo-v0", Echo)
gymnasium.register("Faulty-v0", Faulty, disable_env_checker=True)
