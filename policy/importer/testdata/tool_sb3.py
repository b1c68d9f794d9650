"""Files from the real Stable-Baselines3 and its contrib package."""

import gymnasium as gym
import numpy as np
from common import BOX, CHOICE, OBSERVED, case, refused, shake
from sb3_contrib import ARS, QRDQN, TQC, TRPO, RecurrentPPO
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn

PARTS = gym.spaces.Dict({"speed": gym.spaces.Box(-99, 99, (3,)), "angle": gym.spaces.Box(-99, 99, (1, 2))})


class Task(gym.Env):
    def __init__(self, actions, observed=OBSERVED):
        self.observation_space, self.action_space = observed, actions
        observed.seed(0)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}


class Doubled(FlattenExtractor):
    def forward(self, observations):
        return 2 * super().forward(observations)


def save(name, algorithm, env, kind="MlpPolicy", policy=None, **settings):
    if algorithm in (SAC, TQC, TD3, DDPG, DQN, QRDQN):
        settings["buffer_size"] = 10
    if kind != "LinearPolicy":
        policy = {"net_arch": [9, 7]} | (policy or {})
    model = algorithm(kind, env, policy_kwargs=policy, seed=0, device="cpu", **settings)
    if isinstance(env, VecNormalize):
        model.learn(10)
    shake(model.policy)
    model.save(name + ".zip")
    return model


def check(name, algorithm, actions, noisy=False, warning="", **settings):
    model = save(name, algorithm, Task(actions), **settings)
    sample = (lambda x: model.predict(x)[0]) if noisy else None
    case(name + ".zip", lambda x: model.predict(x, deterministic=True)[0], sample, warning)


def save_all():
    check("ppo", PPO, BOX, noisy=True, policy={"activation_fn": nn.LeakyReLU})
    check("ppo_squashed", PPO, BOX, warning="gSDE", use_sde=True, policy={"squash_output": True})
    check("ppo_linear", PPO, BOX, policy={"net_arch": []})
    check("a2c", A2C, CHOICE, noisy=True, policy={"net_arch": {"pi": [6], "vf": [8, 8]}})
    check("trpo", TRPO, BOX)
    check("sac", SAC, BOX, noisy=True)
    check("sac_sde", SAC, BOX, warning="gSDE", use_sde=True, policy={"clip_mean": 0.5})
    check("tqc", TQC, BOX, policy={"activation_fn": nn.SiLU})
    check("td3", TD3, BOX)
    check("ddpg", DDPG, BOX, policy={"net_arch": [8] * 6, "activation_fn": nn.Tanh})
    check("dqn", DQN, CHOICE)
    check("qrdqn", QRDQN, CHOICE, policy={"n_quantiles": 4})
    check("ars", ARS, BOX)
    check("ars_linear", ARS, BOX, kind="LinearPolicy")
    check("ars_choice", ARS, CHOICE)

    model = save("lstm", RecurrentPPO, Task(BOX), "MlpLstmPolicy", {"lstm_hidden_size": 6, "n_lstm_layers": 2})

    def remember(observations, state=None):
        for observation in observations:
            action, state = model.predict(observation, state, deterministic=True)
            yield action

    case("lstm.zip", lambda x: list(remember(x)))

    env = VecNormalize(DummyVecEnv([lambda: Task(BOX)]), clip_obs=3.0, epsilon=0.01)
    scaled = save("scaled", A2C, env)
    env.save("scaled.stats")
    case("scaled.zip", lambda x: scaled.predict(env.normalize_obs(x), deterministic=True)[0], Normalize="scaled.stats")
    case("scaled.zip", lambda x: scaled.predict(x, deterministic=True)[0], warning="seems to be missing")

    parts_env = VecNormalize(DummyVecEnv([lambda: Task(BOX, PARTS)]))
    parts = save("parts", SAC, parts_env, "MultiInputPolicy")
    parts_env.save("parts.stats")

    def by_parts(x):
        named = {"angle": x[:, None, :2], "speed": x[:, 2:]}
        return parts.predict(parts_env.normalize_obs(named), deterministic=True)[0]

    case("parts.zip", by_parts, Normalize="parts.stats")
    refused("ppo.zip", "no mean and variance", Normalize="parts.stats")

    save("custom", PPO, Task(BOX), policy={"features_extractor_class": Doubled})
    refused("custom.zip", "Doubled")
    save("multi", PPO, Task(gym.spaces.MultiDiscrete(np.array([2, 3]))))
    refused("multi.zip", "MultiDiscrete")
