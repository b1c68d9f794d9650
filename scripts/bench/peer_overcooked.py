"""Prints the steps per second of the package overcooked-ai, with both cooks' features, under random play."""

import importlib
import random
import time
from types import SimpleNamespace

import numpy as np

vars(np)["Inf"] = np.inf  # the package needs a name that NumPy 2 has dropped
rules, actions, planners = (
    importlib.import_module("overcooked_ai_py." + name)
    for name in ("mdp.overcooked_mdp", "mdp.actions", "planning.planners")
)
STEPS = 2000
mdp = rules.OvercookedGridworld.from_layout_name("asymmetric_advantages")
planner, state = SimpleNamespace(motion_planner=planners.MotionPlanner(mdp)), mdp.get_standard_start_state()
began = time.perf_counter()
for _ in range(STEPS):
    state, _ = mdp.get_state_transition(state, tuple(random.choices(actions.Action.INDEX_TO_ACTION, k=2)))
    mdp.featurize_state(state, planner)
print(STEPS / (time.perf_counter() - began))
