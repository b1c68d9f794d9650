"""What every tool's cases share."""

import gymnasium as gym
import numpy as np
import torch

LOW, HIGH = np.array([-2.0, 0.125], np.float32), np.array([2.0, 1.23456789], np.float32)
BOUNDS = {"Low": LOW.tolist(), "High": HIGH.tolist()}
BOX, CHOICE = gym.spaces.Box(LOW, HIGH), gym.spaces.Discrete(3)
OBSERVED = gym.spaces.Box(-np.inf, np.inf, (5,), np.float32)
OBSERVATIONS = (2 * np.random.default_rng(0).normal(size=(24, 5))).astype(np.float32)
SAMPLES = 16000
cases = []


def shake(module):
    """Moves every weight, as fresh ones are too near zero or one to show a mistake."""
    with torch.no_grad():
        for name, value in module.state_dict().items():
            if name.endswith("running_var"):
                value.uniform_(0.1, 2)
            elif value.is_floating_point():
                value.add_(0.3 * torch.randn_like(value))
    return module.eval()


def case(file, act, sample=None, warning="", **options):
    """Notes the actions for OBSERVATIONS as one episode, and the spread of samples for the first."""
    with torch.no_grad():
        actions = np.asarray(act(OBSERVATIONS), float).reshape(len(OBSERVATIONS), -1)
        found = {"File": file, "Options": options, "Warning": warning}
        found |= {"Observations": OBSERVATIONS.tolist(), "Actions": actions.tolist()}
        if sample:
            drawn = np.asarray(sample(OBSERVATIONS[:1].repeat(SAMPLES, 0)), float).reshape(SAMPLES, -1)
            found |= {"Mean": drawn.mean(0).tolist(), "Deviation": drawn.std(0).tolist()}
    cases.append(found)


def refused(file, error, **options):
    cases.append({"File": file, "Options": options, "Error": error})
