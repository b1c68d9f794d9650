"""An environment whose spaces, observation and mask are given as Python expressions."""

import gymnasium
import numpy as np
from gymnasium import spaces


def plain(action):
    if isinstance(action, dict):
        return {key: plain(part) for key, part in action.items()}
    return [plain(part) for part in action] if isinstance(action, tuple) else np.asarray(action).tolist()


def evaluate(text):
    return eval(text, {**vars(spaces), "np": np})


class Spaced(gymnasium.Env):
    """Lasts one step, prints its action, and pays the sum of a MultiDiscrete one."""

    def __init__(self, observes="Discrete(1)", acts="Discrete(2)", sees="0", mask="None", method=False):
        self.observation_space, self.action_space = evaluate(observes), evaluate(acts)
        self.sees, self.mask = evaluate(sees), evaluate(mask)
        if method:
            self.action_masks = lambda: self.mask
        self.info = {} if method or self.mask is None else {"action_mask": self.mask}

    def reset(self, seed=None, options=None):
        return self.sees, self.info

    def step(self, action):
        assert self.action_space.contains(action), action
        print(plain(action))
        return self.sees, action.sum() if isinstance(self.action_space, spaces.MultiDiscrete) else 0, True, False, {}


gymnasium.register("Spaced-v0", Spaced, disable_env_checker=True)
