"""The logs of the suite, each with a way to find what a policy truly earns."""

import json
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import plants
from plants import Array, Plant, State


def forage(*args: object) -> Any:
    done = subprocess.run(["forage", *map(str, args), "--json"], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


@dataclass
class Score:
    """A mean with its standard error."""

    mean: float
    error: float

    @staticmethod
    def of(values: Any) -> "Score":
        return Score(float(np.mean(values)), float(np.std(values) / np.sqrt(len(values))))


class Task(ABC):
    @abstractmethod
    def arguments(self) -> list[str]:
        """Returns those of fit, once it has made the log."""

    @abstractmethod
    def logged(self) -> Score:
        """Returns the log's own score."""

    @abstractmethod
    def score(self, policy: str) -> Score:
        """Returns what a user cares for: the mean return of an episode, or in a continuing run the mean reward."""

    @abstractmethod
    def value(self, policy: str, discount: float, starts: str) -> Score | None:
        """Returns what fit estimates, if that can be measured."""


@dataclass
class Builtin(Task):
    """A file, with one of Forage's environments. Fit is not told of that."""

    path: str
    env: list[str]
    limit: int = 0  # Where the log's episodes were cut, if that is not the environment's limit.
    episodes: int = 50

    def arguments(self) -> list[str]:
        return ["--data", self.path]

    def logged(self) -> Score:
        returns = forage("data", "info", self.path)["returns"]
        binned = np.repeat(np.linspace(returns["min"], returns["max"], len(returns["histogram"])), returns["histogram"])
        return Score(returns["mean"], Score.of(binned).error)

    def play(self, policy: str, *more: object) -> Any:
        return forage("eval", policy, "--env", *self.env, "--episodes", self.episodes, *more)

    def score(self, policy: str) -> Score:
        return Score.of(self.play(policy, "--max-steps", self.limit)["returns"])

    def value(self, policy: str, discount: float, starts: str) -> Score | None:
        if starts != "first":
            return None
        return Score(self.play(policy, "--discount", discount, f"env.max_episode_steps={round(6 / (1 - discount))}")["discounted_return"], 0)


class Served:
    """A policy as a plant would run it, for many copies at once."""

    def __init__(self, policy: str, copies: int) -> None:
        path = Path(policy).with_suffix(".onnx")
        forage("export", policy, "--format", "onnx", "--out", path, "--force")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(str(path), options)
        path.unlink()
        self.memory = {i.name: np.zeros((copies, i.shape[1]), np.float32) for i in self.session.get_inputs() if i.name == "state"}

    def act(self, seen: Array) -> Array:
        wanted = ["action"] + ["next_state"] * len(self.memory)
        action, *state = self.session.run(wanted, {"observation": seen.astype(np.float32), **self.memory})
        self.memory = dict(zip(self.memory, state, strict=True))
        return np.asarray(action, float).reshape(len(seen), -1)


@dataclass
class Recording:
    states: list[State]
    table: Array  # Observations, actions, the reward, whether it terminated, and the episode.


@dataclass
class Simulated(Task):
    """A plant's CSV log."""

    plant: Plant
    name: str

    @cached_property
    def recording(self) -> Recording:
        plant, rng = self.plant, np.random.default_rng(0)
        states, episode = [], 0
        rows: list[list[float]] = []
        while len(rows) < plant.rows:
            state = plant.start(1, rng)
            for step in range(plant.episode or plant.rows):
                if step == 0 or not plant.episode and step % plant.shift == 0:
                    operator = plant.operators[rng.integers(len(plant.operators))]
                states.append(dict(state))
                seen = plant.observe(state, rng)[0]
                action = plant.operate(operator, seen, rng)
                reward, ended = plant.step(state, np.array([action], float), rng)[0], plant.ended(state)[0]
                rows.append([*seen, *action, reward, ended, episode])
                if ended:
                    break
            episode += 1
        return Recording(states, np.array(rows, float))

    def arguments(self) -> list[str]:
        plant, table, path = self.plant, self.recording.table.copy(), Path(f"{self.name}.csv")
        sign = "-" if plant.reward.startswith("cost") else ""
        table[:, -3] *= -1 if sign else 1
        names = [*plant.observations, *plant.actions, plant.reward] + ["terminated", "episode"] * bool(plant.episode)
        lines = [",".join(["timestamp", *names])]
        for row, values in enumerate(table):
            time = datetime.fromisoformat("2026-01-01") + timedelta(minutes=5 * row)
            lines.append(",".join([time.isoformat(), *(f"{x:.6g}" for x in values[: len(names)])]))
        path.write_text("\n".join(lines) + "\n")
        columns = [f"data.observations=[{','.join(plant.observations)}]", f"data.actions=[{','.join(plant.actions)}]"]
        return ["--data", str(path), *columns, f"data.rewards={sign}{plant.reward}", "data.time=timestamp"]

    def logged(self) -> Score:
        rewards, episodes = self.recording.table[:, -3], self.recording.table[:, -1].astype(int)
        if self.plant.episode:
            return Score.of(np.bincount(episodes, rewards))
        return Score.of([part.mean() for part in np.array_split(rewards, 50)])

    def returns(self, served: Served, state: State, steps: int, discount: float) -> Array:
        rng = np.random.default_rng(1)
        weight = np.ones(len(next(iter(state.values()))))
        total = np.zeros_like(weight)
        for _ in range(steps):
            total += weight * self.plant.step(state, served.act(self.plant.observe(state, rng)), rng)
            weight = weight * discount * ~self.plant.ended(state)
        return total

    def score(self, policy: str) -> Score:
        copies, steps = (500, self.plant.episode) if self.plant.episode else (100, 1000)
        total = self.returns(Served(policy, copies), self.plant.start(copies, np.random.default_rng(2)), steps, 1)
        return Score.of(total if self.plant.episode else total / steps)

    def value(self, policy: str, discount: float, starts: str) -> Score:
        copies, remembered, log = 1000, 8, self.recording
        served, rng = Served(policy, copies), np.random.default_rng(3)
        if starts == "first":
            rows = rng.choice(np.flatnonzero(np.diff(log.table[:, -1], prepend=-1)), copies)
        else:
            rows = np.linspace(remembered, len(log.table) - 1, copies).astype(int)
            for age in range(remembered, 0, -1):
                served.act(log.table[rows - age, : len(self.plant.observations)])
        state = {name: np.concatenate([log.states[row][name] for row in rows]) for name in log.states[0]}
        return Score.of(self.returns(served, state, round(6 / (1 - discount)), discount))


SAMPLES = "samples/datasets/"

DESIGNED_ON: dict[str, Task] = {
    "tank": Simulated(plants.Tank(), "tank"),
    "kiln": Simulated(plants.Kiln(), "kiln"),
    "expert": Simulated(plants.ExpertKiln(), "expert"),
    "warehouse": Simulated(plants.Warehouse(), "warehouse"),
    "dock": Simulated(plants.Dock(), "dock"),
    "pointmass": Builtin("pointmass.hdf5", ["Toy/PointMass"], episodes=200),
    "pendulum": Builtin(SAMPLES + "d3rlpy_v1_pendulum_replay.h5", ["Pendulum-v1"], limit=199, episodes=200),
    "cartpole": Builtin(SAMPLES + "d3rlpy_v1_cartpole_replay.h5", ["CartPole-v1"], limit=199, episodes=100),
    "hopper": Builtin(SAMPLES + "d4rl_hopper_medium_replay_top5pct.hdf5", ["Hopper-v5"], episodes=20),
    "halfcheetah": Builtin(SAMPLES + "d4rl_halfcheetah_medium_replay_top5pct.hdf5", ["HalfCheetah-v5"], episodes=8),
}

KEPT_ASIDE: dict[str, Task] = {
    "battery": Simulated(plants.Battery(), "battery"),
    "press": Simulated(plants.Press(), "press"),
    "crane": Simulated(plants.Crane(), "crane"),
}
