"""Replay actions in the package overcooked-ai, and write its rewards and observations.

Usage: play.py FOLDER. For each NAME.json there, a list of joint actions on the layout NAME, it writes
NAME.bin: for each step, float32 features, the lossless encoding, and the sparse and shaped rewards.
With no folder it prints where the package keeps its layouts.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np

np.Inf = np.inf

from overcooked_ai_py.mdp.actions import Action
from overcooked_ai_py.mdp.overcooked_mdp import OvercookedGridworld
from overcooked_ai_py.planning.planners import MotionPlanner
from overcooked_ai_py.static import LAYOUTS_DIR

if len(sys.argv) == 1:
    print(LAYOUTS_DIR, end="")
    sys.exit()
for path in Path(sys.argv[1]).glob("*.json"):
    mdp, actions, values = OvercookedGridworld.from_layout_name(path.stem), json.loads(path.read_text()), []
    planner, state = SimpleNamespace(motion_planner=MotionPlanner(mdp)), mdp.get_standard_start_state()
    for pair in actions:
        state, info = mdp.get_state_transition(state, tuple(Action.INDEX_TO_ACTION[a] for a in pair))
        values += [mdp.featurize_state(state, planner), mdp.lossless_state_encoding(state, len(actions))]
        values += [info["sparse_reward_by_agent"], info["shaped_reward_by_agent"]]
    np.concatenate([np.ravel(v) for v in values]).astype("<f4").tofile(path.with_suffix(".bin"))
