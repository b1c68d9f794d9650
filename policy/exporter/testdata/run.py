"""Runs each exported policy in a folder with PyTorch and onnxruntime, and prints the actions."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch

sys.path.append(str(Path(__file__).resolve().parents[3] / "examples" / "pytorch"))
from forage_policy import ForagePolicy


def mask_of(observations):
    """The same rule as the Go side's."""
    mask = observations[:, :5] > 0
    mask[:, [1, 4]] = True
    return mask


def with_torch(path, steps):
    policy, state = ForagePolicy(path), None
    for observations in steps:
        mask = torch.from_numpy(mask_of(observations)) if policy.description.get("masked") else None
        actions, state = policy(torch.from_numpy(observations), state, mask)
        yield actions.tolist()


def with_onnx(path, steps):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    inputs = {i.name: np.zeros((steps.shape[1], i.shape[1]), np.float32) for i in session.get_inputs()}
    for inputs["observation"] in steps:
        if "action_mask" in inputs:
            inputs["action_mask"] = mask_of(inputs["observation"])
        yield session.run(["action"], inputs)[0].tolist()
        if "state" in inputs:
            inputs["state"] = session.run(["next_state"], inputs)[0]


folder, results = Path(sys.argv[1]), {}
batches = [np.array(steps, np.float32) for steps in json.loads((folder / "observations.json").read_text())]
for suffix, run in {"pt": with_torch, "onnx": with_onnx}.items():
    for path in folder.glob("*." + suffix):
        results[path.name] = [list(run(path, steps)) for steps in batches]
json.dump(results, sys.stdout)
