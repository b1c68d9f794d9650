"""Simulated plants with operators, whose logs `forage fit` is tried on. Each steps many copies at once."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]
State = dict[str, Array]  # Each has a row for each copy. It is all that the future depends on.

DAY = 288  # rows of five minutes


class Plant(ABC):
    observations: tuple[str, ...]
    actions: tuple[str, ...]
    reward = "reward"  # The column's name. One that starts with "cost" holds the negative.
    operators: tuple[Any, ...]
    episode = 0  # The time limit, or 0 for one continuing run.
    shift = 96  # Rows for which an operator stays, in a continuing run.
    rows = 25_000

    @abstractmethod
    def start(self, n: int, rng: Generator) -> State: ...

    @abstractmethod
    def observe(self, s: State, rng: Generator) -> Array: ...

    @abstractmethod
    def step(self, s: State, action: Array, rng: Generator) -> Array:
        """Advances the state, and returns the rewards."""

    @abstractmethod
    def operate(self, operator: Any, seen: Array, rng: Generator) -> list[float]:
        """Returns an operator's action at one observation."""

    def ended(self, s: State) -> Array:
        return np.zeros(len(next(iter(s.values()))), bool)


class Tank(Plant):
    """Heat arrives after a dead time and a lag that are not logged. One sensor never moves."""

    observations = ("temp_c", "setpoint_c", "ambient_c", "flow_m3h", "price_eur_mwh", "supply_bar")
    actions = ("heater_kw",)
    reward = "cost_eur"
    # The share of the needed heat, an offset, a gain and noise.
    operators = ((1, 0, 18, 25), (0, 400, 8, 40), (1, 0, 110, 60), (1, 90, 10, 50))
    set_points = (55.0, 60.0, 65.0, 70.0)

    @staticmethod
    def losses(temp: Any, flow: Any, ambient: Any) -> Any:
        return 1.16 * flow * (temp - 25) + 1.5 * (temp - ambient)

    def start(self, n: int, rng: Generator) -> State:
        wanted, flow = rng.choice(self.set_points, n), rng.normal(8, 1.2, n)
        heat = self.losses(wanted, flow, 10)
        return {
            "clock": rng.integers(DAY, size=n), "wanted": wanted, "temp": wanted + rng.normal(0, 2, n), "flow": flow,
            "weather": rng.normal(0, 3, n), "heat": heat, "sent": heat, "arriving": heat,
        }  # fmt: skip

    @staticmethod
    def outside(s: State) -> tuple[Array, Array]:
        phase = np.cos(2 * np.pi * s["clock"] / DAY)
        return 10 + s["weather"] - 5 * phase, 110 - 40 * phase

    def observe(self, s: State, rng: Generator) -> Array:
        ambient, price = self.outside(s)
        n = len(price)
        return np.stack([s["temp"] + rng.normal(0, 0.1, n), s["wanted"], ambient, s["flow"], price, np.full(n, 4.0)], 1)

    def step(self, s: State, action: Array, rng: Generator) -> Array:
        power, n = np.clip(action[:, 0], 0, 900), len(action)
        ambient, price = self.outside(s)
        cost = power * price / 400 + 40 * (s["temp"] - s["wanted"]) ** 2
        s["heat"], s["arriving"], s["sent"] = s["heat"] + (s["arriving"] - s["heat"]) / 3, s["sent"], power
        s["temp"] = s["temp"] + (s["heat"] - self.losses(s["temp"], s["flow"], ambient)) / 220
        s["flow"] = np.clip(8 + 0.97 * (s["flow"] - 8) + rng.normal(0, 0.3, n), 3, 13)
        s["weather"] = 0.999 * s["weather"] + rng.normal(0, 0.13, n)
        s["wanted"] = np.where(rng.random(n) < 1 / 96, rng.choice(self.set_points, n), s["wanted"])
        s["clock"] = s["clock"] + 1
        return np.asarray(-cost)

    def operate(self, operator: Any, seen: Array, rng: Generator) -> list[float]:
        share, offset, gain, noise = operator
        temp, wanted, ambient, flow = seen[:4]
        power = share * self.losses(wanted, flow, ambient) + offset + gain * (wanted - temp) + rng.normal(0, noise)
        return [min(max(power, 0), 900)]


class Kiln(Plant):
    """Odd units: kelvin, watts, and rewards near 1e-5. Its walls store heat."""

    observations = ("air_k", "wall_k", "wanted_k")
    actions = ("power_w",)
    # An offset, a gain and noise.
    operators: tuple[Any, ...] = ((21_000, 150, 3000), (30_000, 400, 4000), (25_000, 3500, 5000))

    def start(self, n: int, rng: Generator) -> State:
        wanted = rng.uniform(880, 920, n)
        return {"air": wanted + rng.normal(0, 8, n), "wall": wanted + rng.normal(-10, 8, n), "wanted": wanted}

    def observe(self, s: State, rng: Generator) -> Array:
        return rng.normal(np.stack([s["air"], s["wall"], s["wanted"]], 1), 0.05)

    def step(self, s: State, action: Array, rng: Generator) -> Array:
        power, n = np.clip(action[:, 0], 0, 50_000), len(action)
        exchange = 0.1 * (s["air"] - s["wall"])
        s["air"] = s["air"] + power / 5000 - exchange - 0.08 * (s["air"] - 850) + rng.normal(0, 0.3, n)
        s["wall"] = s["wall"] + exchange / 3 - 0.006 * (s["wall"] - 850)
        reward = -1e-7 * (s["air"] - s["wanted"]) ** 2 - 2e-11 * power
        s["wanted"] = np.where(rng.random(n) < 1 / 80, rng.uniform(880, 920, n), s["wanted"])
        return np.asarray(reward)

    def operate(self, operator: Any, seen: Array, rng: Generator) -> list[float]:
        offset, gain, noise = operator
        return [min(max(offset + gain * (seen[2] - seen[0]) + rng.normal(0, noise), 0), 50_000)]


class ExpertKiln(Kiln):
    """A narrow expert's log, with next to nothing to gain."""

    operators = ((3500, 150),)

    def operate(self, operator: Any, seen: Array, rng: Generator) -> list[float]:
        (gain, noise), (air, wall, wanted) = operator, seen
        holding = 5000 * (0.1 * (air - wall) + 0.08 * (air - 850))
        return [min(max(holding + gain * (wanted - air) + rng.normal(0, noise), 0), 50_000)]


class Warehouse(Plant):
    """Discrete actions: an order of one of four sizes, which arrives two days later."""

    observations = ("stock", "due_tomorrow", "due_later", "forecast")
    actions = ("order",)
    reward = "profit"
    sizes = (0, 10, 20, 40)
    # The level to order up to, and the chance of an order at random.
    operators = ((25, 0.15), (90, 0.15), (50, 0.4))
    shift = 60

    def start(self, n: int, rng: Generator) -> State:
        return {"stock": np.full(n, 20.0), "soon": np.full(n, 10.0), "later": np.full(n, 10.0), "forecast": rng.uniform(6, 16, n)}

    def observe(self, s: State, rng: Generator) -> Array:
        return np.stack([s["stock"], s["soon"], s["later"], s["forecast"]], 1)

    def step(self, s: State, action: Array, rng: Generator) -> Array:
        order, demand = action[:, 0], rng.poisson(s["forecast"])
        sold = np.minimum(demand, s["stock"])
        s["stock"], s["soon"], s["later"] = np.minimum(s["stock"] - sold + s["soon"], 120), s["later"], order
        s["forecast"] = np.clip(11 + 0.9 * (s["forecast"] - 11) + rng.normal(0, 1.5, len(order)), 2, 22)
        return np.asarray(5 * sold - 2 * order - 8 * (order > 0) - 0.25 * s["stock"] - 2 * (demand - sold))

    def operate(self, operator: Any, seen: Array, rng: Generator) -> list[float]:
        level, whim = operator
        if rng.random() < whim:
            return [rng.choice(self.sizes)]
        return [min(self.sizes, key=lambda size: abs(seen[:3].sum() + size - level))]


class Dock(Plant):
    """Sparse rewards: 1 for reaching a dock against a current, which ends the episode, as do the rocks."""

    observations = ("x_m", "y_m")
    actions = ("east", "north")
    # How much of the action heads for the dock, and noise.
    operators = ((0.1, 0.8), (0.3, 0.8), (0.5, 0.6))
    episode = 60
    dock, rocks = np.array([8.0, 8.0]), np.array([5.5, 3.5])

    def start(self, n: int, rng: Generator) -> State:
        return {"at": rng.uniform(0, 3, (n, 2))}

    def observe(self, s: State, rng: Generator) -> Array:
        return s["at"]

    def step(self, s: State, action: Array, rng: Generator) -> Array:
        s["at"] = np.clip(s["at"] + 0.5 * np.clip(action, -1, 1) + [0, -0.05] + rng.normal(0, 0.05, action.shape), 0, 10)
        return np.asarray(np.linalg.norm(s["at"] - self.dock, axis=1) < 1, float)

    def ended(self, s: State) -> Array:
        return np.asarray((np.linalg.norm(s["at"] - self.dock, axis=1) < 1) | (np.linalg.norm(s["at"] - self.rocks, axis=1) < 1.2))

    def operate(self, operator: Any, seen: Array, rng: Generator) -> list[float]:
        purpose, noise = operator
        way = self.dock - seen
        return list(np.clip(purpose * way / np.linalg.norm(way) + rng.normal(0, noise, 2), -1, 1))


# The plants below were first run once the design was settled.


class Battery(Plant):
    """Buys power when it is cheap and sells it later, so a gain takes many steps to show."""

    observations = ("charge_kwh", "price", "hour_sin", "hour_cos")
    actions = ("buy_kw",)
    reward = "profit"
    # The price below which to buy, a gain and noise.
    operators = ((100, 0.3, 15), (80, 1, 20), (100, 0, 25))

    def start(self, n: int, rng: Generator) -> State:
        return {"charge": rng.uniform(0, 200, n), "hour": rng.integers(24, size=n), "surprise": rng.normal(0, 10, n)}

    @staticmethod
    def price(s: State) -> Array:
        return np.asarray(100 + 40 * np.sin(2 * np.pi * s["hour"] / 24) + s["surprise"])

    def observe(self, s: State, rng: Generator) -> Array:
        angle = 2 * np.pi * (s["hour"] % 24) / 24
        return np.stack([s["charge"], self.price(s), np.sin(angle), np.cos(angle)], 1)

    def step(self, s: State, action: Array, rng: Generator) -> Array:
        bought = np.clip(np.clip(action[:, 0], -50, 50), -s["charge"], 200 - s["charge"])
        profit = -bought * self.price(s) / 1000 - 0.0002 * bought**2
        s["charge"], s["hour"] = s["charge"] + bought, s["hour"] + 1
        s["surprise"] = 0.8 * s["surprise"] + rng.normal(0, 6, len(bought))
        return np.asarray(profit)

    def operate(self, operator: Any, seen: Array, rng: Generator) -> list[float]:
        limit, gain, noise = operator
        return [min(max(gain * (limit - seen[1]) + rng.normal(0, noise), -50), 50)]


class Press(Plant):
    """Discrete actions and rare, costly failures: run slowly (0), run fast (1) or service (2). Wear shows only as noisy vibration."""

    observations = ("vibration", "hours_run")
    actions = ("mode",)
    reward = "profit"
    # The vibration at which to service, and the share of fast running.
    operators = ((0.2, 0.2), (1.2, 0.8), (0.8, 0.5))

    def start(self, n: int, rng: Generator) -> State:
        return {"wear": np.zeros(n), "hours": np.zeros(n)}

    def observe(self, s: State, rng: Generator) -> Array:
        return np.stack([s["wear"] + rng.normal(0, 0.08, len(s["wear"])), s["hours"]], 1)

    def step(self, s: State, action: Array, rng: Generator) -> Array:
        fast, serviced, n = action[:, 0] == 1, action[:, 0] == 2, len(action)
        broke = ~serviced & (rng.random(n) < 0.12 * s["wear"] ** 3)
        renewed = serviced | broke
        s["wear"] = np.where(renewed, 0, s["wear"] + rng.exponential(0.02, n) * (1 + fast))
        s["hours"] = np.where(renewed, 0, s["hours"] + 1)
        return np.where(serviced, -25.0, np.where(broke, -200.0, 6.0 + 5 * fast))

    def operate(self, operator: Any, seen: Array, rng: Generator) -> list[float]:
        limit, haste = operator
        return [2 if seen[0] > limit or rng.random() < 0.02 else int(rng.random() < haste)]


class Crane(Plant):
    """Moves a swinging load. Only positions are logged, so speeds must be told from history."""

    observations = ("trolley_mm", "swing_mrad", "target_mm")
    actions = ("force_n",)
    reward = "cost"
    # Gains on the distance and on the swing, and noise.
    operators = ((0.1, 0, 120), (0.6, 0, 150), (0.25, 0.8, 200))
    episode = 100
    rows = 12_000

    def start(self, n: int, rng: Generator) -> State:
        still = np.zeros(n)
        return {"x": rng.uniform(-1, 1, n), "speed": still, "swing": rng.normal(0, 0.05, n), "turning": still, "target": rng.uniform(-1, 1, n)}

    def observe(self, s: State, rng: Generator) -> Array:
        return np.stack([1000 * s[name] for name in ("x", "swing", "target")], 1)

    def step(self, s: State, action: Array, rng: Generator) -> Array:
        push = np.clip(action[:, 0], -600, 600) / 300 - 0.8 * s["speed"]
        s["speed"] = s["speed"] + 0.15 * push
        s["turning"] = s["turning"] - 0.15 * (3.3 * np.sin(s["swing"]) + push / 3 + 0.1 * s["turning"])
        s["x"], s["swing"] = s["x"] + 0.15 * s["speed"], s["swing"] + 0.15 * s["turning"]
        return np.asarray(-((s["x"] - s["target"]) ** 2) - 8 * s["swing"] ** 2)

    def operate(self, operator: Any, seen: Array, rng: Generator) -> list[float]:
        pull, sway, noise = operator
        return [min(max(pull * (seen[2] - seen[0]) + sway * seen[1] + rng.normal(0, noise), -600), 600)]
