"""Saves policies with each tool into a folder, and prints how the tool itself makes them act."""

import contextlib
import json
import os
import sys
import warnings

import torch

warnings.simplefilter("ignore")
os.chdir(sys.argv[1])
torch.set_num_threads(1)
torch.manual_seed(0)

with contextlib.redirect_stdout(sys.stderr):
    import common
    import layouts
    import tool_d3rlpy
    import tool_openrl
    import tool_rl_games
    import tool_rsl_rl
    import tool_sb3
    import tool_skrl
    import torchscript

    for tool in (tool_sb3, tool_d3rlpy, tool_openrl, tool_rl_games, tool_rsl_rl, tool_skrl, torchscript, layouts):
        tool.save_all()
json.dump(common.cases, sys.stdout)
