"""Files from the real Stable-Baselines3 and its contrib package."""

import gymnasium as gym
import numpy as np
import torch
from common import BOUNDS, BOX, CHOICE, OBSERVATIONS, OBSERVED, case, cases, refused, shake
from sb3_contrib import ARS, QRDQN, TQC, TRPO, MaskablePPO, RecurrentPPO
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


def by_parts(model, env):
    return lambda x: model.predict(env.normalize_obs({"angle": x[:, None, :2], "speed": x[:, 2:]}), deterministic=True)[
        0
    ]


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
    case("scaled.zip", lambda x: scaled.predict(x, deterministic=True)[0], Normalize="none")
    refused("scaled.zip", "trained under VecNormalize")

    # An off-policy zip does not show it, but a file beside it does, if that is for its observations.
    for stem, beside, normalising in (
        ("beside", env, True),
        ("rewards", VecNormalize(env.venv, norm_obs=False), False),
    ):
        model = save(stem, SAC, Task(BOX))
        beside.save(stem + "_vecnormalize.pkl")
        if normalising:
            refused(stem + ".zip", f"give --normalize {stem}_vecnormalize.pkl")
        else:
            case(stem + ".zip", lambda x, model=model: model.predict(x, deterministic=True)[0])

    # So does a last observation, or a part of one, that has lost its type or left its bounds.
    doubles, far = gym.spaces.Box(-np.inf, np.inf, (3,), np.float64), gym.spaces.Box(50, 60, (2,))
    for stem, observed, kind, sign in (
        ("doubles", doubles, "MlpPolicy", "float64 to float32"),
        ("goals", gym.spaces.Dict(goal=doubles), "MultiInputPolicy", "float64 to float32"),
        ("far", gym.spaces.Dict(goal=far), "MultiInputPolicy", "outside its observation space"),
    ):
        save(stem, SAC, VecNormalize(DummyVecEnv([lambda observed=observed: Task(BOX, observed)])), kind)
        refused(stem + ".zip", sign)
    raw = save("raw", SAC, Task(BOX, gym.spaces.Box(-np.inf, np.inf, OBSERVED.shape, np.float64))).learn(10)
    raw.save("raw.zip")
    case("raw.zip", lambda x: raw.predict(x, deterministic=True)[0])

    parts_env = VecNormalize(DummyVecEnv([lambda: Task(BOX, PARTS)]))
    parts = save("parts", SAC, parts_env, "MultiInputPolicy")
    parts_env.save("parts.stats")

    case("parts.zip", by_parts(parts, parts_env), Normalize="parts.stats")
    refused("ppo.zip", "no mean and variance", Normalize="parts.stats")

    some_env = VecNormalize(DummyVecEnv([lambda: Task(BOX, PARTS)]), norm_obs_keys=["speed"], clip_obs=0.25)
    some = save("some", A2C, some_env, "MultiInputPolicy")
    some_env.save("some.stats")
    case("some.zip", by_parts(some, some_env), Normalize="some.stats")

    save("custom", PPO, Task(BOX), policy={"features_extractor_class": Doubled})
    refused("custom.zip", "Doubled")
    spaces()
    check_traced("ppo_traced", PPO, BOX, "the first is taken", Output="clip", **BOUNDS)
    check_traced("a2c_traced", A2C, CHOICE, "the first is taken")
    check_traced("sac_traced", SAC, BOX, "ends in a tanh", Output="tanh", **BOUNDS)


class Greedy(nn.Module):
    def __init__(self, policy):
        super().__init__()
        self.policy = policy

    def forward(self, x):
        return self.policy(x, deterministic=True)


def check_traced(name, algorithm, actions, warning="", **options):
    model = save(name, algorithm, Task(actions))
    torch.jit.trace(Greedy(model.policy), torch.zeros(1, 5), check_trace=False).save(name + ".pt")
    case(name + ".pt", lambda x: model.predict(x, deterministic=True)[0], warning=warning, **options)


def spaces():
    check("multi", PPO, gym.spaces.MultiDiscrete([2, 3]), warning="likeliest")
    check("binary", PPO, gym.spaces.MultiBinary(3), warning="likeliest")
    check("started", DQN, gym.spaces.Discrete(3, start=1), warning="count from 0")
    check("maskable", MaskablePPO, CHOICE)

    levels = {
        "cell": gym.spaces.Discrete(3),
        "dials": gym.spaces.MultiDiscrete([2, 3]),
        "map": gym.spaces.Box(0, 1, (2, 2)),
    }
    model = save("levels", PPO, Task(BOX, gym.spaces.Dict(levels)), "MultiInputPolicy")
    rows = [[i % 3, i % 2, i // 2 % 3, *x[:4]] for i, x in enumerate(OBSERVATIONS.tolist())]
    values = np.array(rows, np.float32)
    named = {
        "cell": values[:, 0].astype(int),
        "dials": values[:, 1:3].astype(int),
        "map": values[:, 3:].reshape(-1, 2, 2),
    }
    case("levels.zip", lambda _: model.predict(named, deterministic=True)[0])
    cases[-1]["Observations"] = rows
