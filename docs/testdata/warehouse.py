"""Stands in for a user's module that registers an environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym


class Picking(gym.Env[int, int]):
    def __init__(self, shelves: Sequence[int] = (2, 2)) -> None:
        self.observation_space, self.action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(2)
        self.price = sum(shelves)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        return 0, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        return 1, float(action * self.price), True, False, {}


gym.register("Picking-v0", Picking)
