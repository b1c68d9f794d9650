"""Plays Gymnasium environments for Forage, which starts this script.

Requests come on descriptor 3 and replies leave on 4, so an environment may print what it likes.
A message is a letter, a length and that many bytes. process.go and env.go hold the other side.
"""

import atexit
import faulthandler
import json
import os
import select
import signal
import struct
import sys
import time
import traceback

REQUESTS, REPLIES = 3, 4
HEADER = struct.Struct("<cI")
ORDER = struct.Struct("<II?")  # copy, seed, whether an episode's end resets with that seed
RESULT = struct.Struct("<d????")  # reward, terminated, truncated, success, whether it was judged
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1)
SECONDS_TO_CLOSE = 3


class UsageError(Exception):
    """A fault whose message says it all."""


def outlive_signals():
    """A scheduler signals every process of a job, and Forage needs this one until it has saved."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # lets a background group write to the terminal


def start_watchdog():
    """Ends the whole group soon after Forage has gone, even if an environment hangs in C."""
    pid = os.fork()
    if pid == 0:
        os.close(REPLIES)
        hangup = select.poll()
        hangup.register(REQUESTS, select.POLLHUP)
        hangup.poll()
        time.sleep(SECONDS_TO_CLOSE)
        os.killpg(0, signal.SIGKILL)
    return pid


def stop_watchdog(parent, watchdog):
    if os.getpid() == parent:
        os.kill(watchdog, signal.SIGKILL)
        os.waitpid(watchdog, 0)


def disown():
    """Makes a process that an environment forks an ordinary one, without our pipes."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, REQUESTS, inheritable=False)
    os.dup2(null, REPLIES, inheritable=False)
    os.close(null)


def leaves(space, name=""):
    """Yields the names and spaces inside a space, in the order in which Gymnasium flattens them."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        inside = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, part in inside:
            yield from leaves(part, f"{name}.{key}" if name else str(key))
    elif isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        yield name, space
    else:
        raise UsageError(f"the space {space} is not a fixed list of numbers; wrap the environment so that it is")


def describe(space, is_action):
    """Returns the bounds and parts of a flattened space. In an action, a choice is a score for each option."""
    low, high, parts = [], [], []
    for name, leaf in leaves(space):
        size = spaces.flatdim(leaf)
        parts += [{"Name": name, "Start": len(low), "Size": size}] if name else []
        if isinstance(leaf, spaces.Box):
            low += leaf.low.ravel().tolist()
            high += leaf.high.ravel().tolist()
        else:
            low += [-1 if is_action else 0] * size
            high += [1] * size
    # JSON has no infinity, so the bounds travel as text.
    return {"Low": [str(float(x)) for x in low], "High": [str(float(x)) for x in high], "Parts": parts or None}


def unflatten(space, values):
    """Builds an action, taking numbers from an iterator."""
    if isinstance(space, spaces.Dict):
        return {key: unflatten(part, values) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(unflatten(part, values) for part in space.spaces)
    x = np.fromiter(values, np.float32, spaces.flatdim(space))
    if isinstance(space, spaces.Discrete):
        return int(space.start + x.argmax())
    if isinstance(space, spaces.MultiDiscrete):
        x = np.array([scores.argmax() for scores in np.split(x, space.nvec.ravel().cumsum()[:-1])])
        x += space.start.ravel()
    elif isinstance(space, spaces.MultiBinary):
        x = x > 0
    elif not np.issubdtype(space.dtype, np.floating):
        x = np.rint(x).clip(space.low.ravel(), space.high.ravel())
    return x.astype(space.dtype).reshape(space.shape)


def goal_rule(env, parts):
    """Finds the distance within which a goal environment's own reward says that a goal is reached.

    Returns None unless that reward is one value inside a ball around the goal, and a lower one outside.
    """
    starts = {part["Name"]: (part["Start"], part["Size"]) for part in parts or []}
    if not {"achieved_goal", "desired_goal"} <= starts.keys() or not hasattr(env.unwrapped, "compute_reward"):
        return None
    goal, size = np.asarray(env.reset(seed=0)[0]["desired_goal"], np.float64), starts["desired_goal"][1]

    def reward(offset):
        return float(env.unwrapped.compute_reward(goal + offset.reshape(goal.shape), goal, {}))

    directions = [*np.eye(size), *-np.eye(size), np.ones(size) / size**0.5]
    try:
        inside, outside, low, high = reward(np.zeros(size)), reward(1e4 * directions[0]), 0.0, 1e4
        for _ in range(50):
            middle = (low + high) / 2
            low, high = (middle, high) if reward(middle * directions[0]) == inside else (low, middle)
        is_ball = all(reward(0.99 * low * d) == inside > outside == reward(1.01 * low * d) for d in directions)
    except Exception:  # noqa: BLE001 (a reward that needs more than the two goals is no such rule)
        return None
    rule = {"Achieved": starts["achieved_goal"][0], "Desired": starts["desired_goal"][0], "Size": size, "Threshold": low}
    return rule if is_ball else None


class Copy:
    """One environment, seen as flat numbers."""

    def __init__(self, options, **more):
        self.env = gymnasium.make(options["ID"], **{**options["Arguments"], **more})
        self.info_keys = options["Info"]
        self.observations, self.actions = self.env.observation_space, self.env.action_space
        self.choices = int(self.actions.n) if isinstance(self.actions, spaces.Discrete) else 0
        self.first_choice = int(self.actions.start) if self.choices else 0
        self.spec = {
            "Observation": describe(self.observations, is_action=False),
            "Action": describe(self.actions, is_action=True),
            "Choices": self.choices,
            "MaxSteps": getattr(self.env.spec, "max_episode_steps", None) or 0,
        }
        self.spec["Goals"] = goal_rule(self.env, self.spec["Observation"]["Parts"])
        self.size = spaces.flatdim(self.observations)
        self.action = struct.Struct(f"<{1 if self.choices else spaces.flatdim(self.actions)}f")
        self.masked = self.spec["Masked"] = self.choices > 0 and "action_mask" in self.env.reset(seed=0)[1]

    def view(self, obs, info, ended=False):
        flat = obs if isinstance(self.observations, spaces.Box) else spaces.flatten(self.observations, obs)
        data = np.asarray(flat, "<f4").tobytes()
        if len(data) != 4 * self.size:
            raise UsageError(f"an observation has {len(data) // 4} values, but observation_space has {self.size}")
        if not self.masked:
            return data
        mask = np.asarray(info.get("action_mask", [True] * self.choices if ended else []), bool)
        if mask.size != self.choices or not (ended or mask.any()):
            raise UsageError(
                f"info['action_mask'] is {mask.tolist()}; it needs {self.choices} values, one of them true"
            )
        return data + mask.tobytes()

    def reset(self, seed):
        return self.view(*self.env.reset(seed=seed))

    def step(self, values):
        action = self.first_choice + int(values[0]) if self.choices else unflatten(self.actions, iter(values))
        obs, reward, terminated, truncated, info = self.env.step(action)
        ended = bool(terminated or truncated)
        reward = reward.item() if isinstance(reward, np.ndarray) else reward
        data = RESULT.pack(reward, terminated, truncated, info.get("is_success"), "is_success" in info)
        if self.info_keys:
            missing = [key for key in self.info_keys if key not in info]
            if missing:
                raise UsageError(f"a step's info has no {missing[0]!r}; it has {list(info)}")
            data += struct.pack(f"<{len(self.info_keys)}d", *(info[key] for key in self.info_keys))
        return data + self.view(obs, info, ended), ended


class Worker:
    """Each method answers one kind of request."""

    def __init__(self):
        self.options, self.copies = None, []

    def make(self, body):
        global gymnasium, np, spaces  # imported late, so that a failure is reported like any other
        import gymnasium
        import numpy as np
        from gymnasium import spaces

        self.options = json.loads(body)
        self.copies.append(Copy(self.options))
        return json.dumps(self.copies[-1].spec).encode()

    def reset(self, body):
        index, seed, _ = ORDER.unpack(body)
        return self.copies[index].reset(seed)

    def step(self, body):
        reply, at = [], 0
        while at < len(body):
            index, seed, restart = ORDER.unpack_from(body, at)
            copy = self.copies[index]
            data, ended = copy.step(copy.action.unpack_from(body, at + ORDER.size))
            reply += [data, copy.reset(seed)] if ended and restart else [data]
            at += ORDER.size + copy.action.size
        return b"".join(reply)

    def start_rendering(self, body):
        """Gymnasium fixes the render mode when it makes an environment, so this makes it again."""
        index = ORDER.unpack(body)[0]
        for driver in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):  # or pygame looks for a screen and speakers
            os.environ.setdefault(driver, "dummy")
        env = self.copies[index].env
        if "rgb_array" not in env.metadata.get("render_modes", []):
            raise UsageError("it cannot be filmed: its metadata lists no render mode 'rgb_array'")
        if env.render_mode != "rgb_array":
            env.close()
            self.copies[index] = Copy(self.options, render_mode="rgb_array")
        return struct.pack("<d", self.copies[index].env.metadata.get("render_fps") or 30)

    def render(self, body):
        frame = np.asarray(self.copies[ORDER.unpack(body)[0]].env.render())
        if frame.ndim != 3 or frame.shape[2] not in (3, 4) or frame.dtype != np.uint8:
            raise UsageError(f"render() gave {frame.dtype} of shape {frame.shape}, not uint8 of height x width x 3")
        rgba = np.dstack([frame[:, :, :3], np.full(frame.shape[:2], 255, np.uint8)])
        return struct.pack("<II", frame.shape[1], frame.shape[0]) + rgba.tobytes()


def explain(error):
    """Returns Python's message. A fault in the environment's own code also gets its place and traceback."""
    if isinstance(error, UsageError):
        return str(error)
    message = f"{type(error).__name__}: {error}"
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith("<")]
    theirs = [f for f in frames if not {"gymnasium", "importlib"} & set(f.filename.split(os.sep))]
    if theirs:
        traceback.print_exception(type(error), error, error.__traceback__.tb_next)
        message += f" ({theirs[-1].filename}:{theirs[-1].lineno})"
    return message


def serve(worker):
    methods = {b"m": worker.make, b"r": worker.reset, b"s": worker.step}
    methods |= {b"v": worker.start_rendering, b"f": worker.render}
    with open(REQUESTS, "rb", closefd=False) as requests, open(REPLIES, "wb", closefd=False) as replies:
        while header := requests.read(HEADER.size):
            letter, length = HEADER.unpack(header)
            try:
                letter, body = b"k", methods[letter](requests.read(length))
            except Exception as error:  # noqa: BLE001 (Forage reports it)
                letter, body = b"e", explain(error).encode(errors="replace")
            replies.write(HEADER.pack(letter, len(body)) + body)
            replies.flush()


def main():
    outlive_signals()
    atexit.register(stop_watchdog, os.getpid(), start_watchdog())  # the first in runs last
    os.set_inheritable(REQUESTS, False)
    os.set_inheritable(REPLIES, False)
    os.register_at_fork(after_in_child=disown)
    faulthandler.enable()
    sys.argv = ["forage"]
    worker = Worker()
    try:
        serve(worker)
    except BrokenPipeError:
        pass  # Forage has gone.
    finally:
        for copy in worker.copies:
            copy.env.close()


main()
