"""Recognises the tasks whose rewards Forage can work out again for other goals."""

from typing import Any

import numpy as np
from forage_spaces import Array, Flat

FAR = 1e4
BISECTIONS = 50


def goal_rule(env: Any, observations: Flat) -> dict[str, float] | None:
    """Finds the distance within which a goal environment's own reward says that a goal is reached.

    Returns None unless that reward is one value inside a ball around the goal, and a lower one outside.
    """
    starts = {leaf.name: start for leaf, start in zip(observations.leaves, observations.offsets)}
    if not {"achieved_goal", "desired_goal"} <= starts.keys() or not hasattr(env.unwrapped, "compute_reward"):
        return None
    goal = np.asarray(env.reset(seed=0)[0]["desired_goal"], np.float64)
    size = goal.size

    def reward(offset: Array) -> float:
        return float(env.unwrapped.compute_reward(goal + offset.reshape(goal.shape), goal, {}))

    directions = [*np.eye(size), *-np.eye(size), np.ones(size) / size**0.5]
    try:
        inside, outside, low, high = reward(np.zeros(size)), reward(FAR * directions[0]), 0.0, FAR
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            low, high = (middle, high) if reward(middle * directions[0]) == inside else (low, middle)
        is_ball = all(reward(0.99 * low * d) == inside > outside == reward(1.01 * low * d) for d in directions)
    except Exception:  # noqa: BLE001 (a reward that needs more than the two goals is no such rule)
        return None
    rule = {"Achieved": starts["achieved_goal"], "Desired": starts["desired_goal"], "Size": size, "Threshold": low}
    return rule if is_ball else None
