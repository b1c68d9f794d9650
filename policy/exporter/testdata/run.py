"""Runs each exported policy in a folder with PyTorch and onnxruntime, and prints the actions."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from numpy.typing import NDArray

sys.path.append(str(Path(__file__).resolve().parents[3] / "python"))
from forage.pytorch import ForagePolicy

Steps = NDArray[np.float32]  # [steps, batch, size]


def mask_of(observations: NDArray[np.float32]) -> NDArray[np.bool_]:
    """The same rule as the Go side's."""
    mask = observations[:, :5] > 0
    mask[:, [1, 4]] = True
    return mask


def goes_on(observations: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Is false for the rows that start a new episode, by the Go side's rule."""
    return observations[:, 4:5] <= 1


def with_torch(path: Path, batches: list[Steps]) -> Iterator[Any]:
    policy = ForagePolicy(path)
    for steps in batches:
        state: dict[str, torch.Tensor] = {}
        for observations in steps:
            mask = torch.from_numpy(mask_of(observations)) if policy.description.get("masked") else None
            state = {name: value * torch.from_numpy(goes_on(observations)) for name, value in state.items()}
            actions, state = policy(torch.from_numpy(observations), state, mask)
            yield actions.tolist()


def with_onnx(path: Path, batches: list[Steps]) -> Iterator[Any]:
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    for steps in batches:
        inputs: dict[str, Any] = {
            i.name: np.zeros((steps.shape[1], i.shape[1]), np.float32) for i in session.get_inputs()
        }
        for inputs["observation"] in steps:
            if "action_mask" in inputs:
                inputs["action_mask"] = mask_of(inputs["observation"])
            if "state" in inputs:
                inputs["state"] *= goes_on(inputs["observation"])
            yield session.run(["action"], inputs)[0].tolist()
            if "state" in inputs:
                inputs["state"] = session.run(["next_state"], inputs)[0]


torch.set_num_threads(1)
folder, results = Path(sys.argv[1]), {}
batches = [np.array(steps, np.float32) for steps in json.loads((folder / "observations.json").read_text())]
for suffix, run in {"pt": with_torch, "onnx": with_onnx}.items():
    for path in folder.glob("*." + suffix):
        results[path.name] = list(run(path, batches))
json.dump(results, sys.stdout)
