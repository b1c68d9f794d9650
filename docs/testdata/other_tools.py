"""Writes small files into a folder with NumPy, h5py, PyTorch and Stable-Baselines3, for the pages to read."""

import os
import sys

import gymnasium as gym
import h5py
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn

os.chdir(sys.argv[1])
torch.manual_seed(0)
rng = np.random.default_rng(0)

log = {
    "observations": rng.random((40, 2)),
    "actions": rng.random((40, 1)),
    "rewards": rng.random(40),
    "terminals": np.arange(40) % 20 == 19,
}
np.savez("b.npz", allow_pickle=False, **log)
with h5py.File("a.hdf5", "w") as file:
    file.update(log)

# This one has the sizes of plant.csv, and the others those of Hopper.
agent = nn.ModuleDict({"fc1": nn.Linear(2, 8), "ln1": nn.LayerNorm(8), "mu": nn.Linear(8, 1), "sigma": nn.Linear(8, 1)})
torch.save(agent.state_dict(), "agent.pt")

torch.save(nn.Sequential(nn.Linear(11, 8), nn.ReLU(), nn.Linear(8, 3)).state_dict(), "actor.pth")
hopper = VecNormalize(DummyVecEnv([lambda: gym.make("Hopper-v5")]))
PPO("MlpPolicy", hopper, policy_kwargs={"net_arch": [8]}, seed=0, device="cpu").save("model.zip")
hopper.save("vecnormalize.pkl")
