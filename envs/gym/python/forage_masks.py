"""Reads an environment's action masks, in the form of Details.Mask and ScoreMask in package envs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from forage_spaces import Array, Choices, Flat, Leaf, Numbers, Switches
from forage_worker import UsageError

KEY, METHOD = "action_mask", "action_masks"
PLACES = {"info": f"info[{KEY!r}]", "method": f"{METHOD}()", "observation": f"observation[{KEY!r}]"}
FREE_SWITCH = 2  # in the mask of a MultiBinary, as Gymnasium's sample takes it


def find(place: str, env: Any, obs: Any, info: Mapping[str, Any]) -> Any:
    """Returns the mask in one of the places, or None."""
    if place == "info":
        return info.get(KEY)
    if place == "observation":
        return obs.get(KEY) if isinstance(obs, Mapping) else None
    try:
        method = env.get_wrapper_attr(METHOD)
    except AttributeError:
        return None
    return method() if callable(method) else method


def flatten(mask: Any) -> Array:
    """Lays nested masks end to end, whatever their lengths."""
    if isinstance(mask, list | tuple) and mask and not np.isscalar(mask[0]) or getattr(mask, "dtype", None) == object:
        return np.concatenate([flatten(part) for part in mask])
    return np.ravel(mask)


def is_flat(mask: Any) -> bool:
    if isinstance(mask, list | tuple):
        return all(np.isscalar(value) for value in mask)
    return not isinstance(mask, Mapping) and np.ndim(mask) == 1 and np.asarray(mask).dtype != object


def options(leaf: Leaf) -> int:
    return 2 * leaf.size if isinstance(leaf, Switches) else leaf.size


class Masks:
    """The masks of one environment. A mask has the structure of the action space, or is one flat array."""

    def __init__(self, env: Any, actions: Flat, place: str) -> None:
        self.env, self.actions, self.place = env, actions, place
        self.maskable = [leaf for leaf in actions.leaves if not isinstance(leaf, Numbers)]
        self.ones_fix = False

    @classmethod
    def of(cls, env: Any, actions: Flat, wanted: str) -> "Masks | None":
        """Resets the environment to see where its masks are, if it has choices."""
        if wanted == "none" or all(isinstance(leaf, Numbers) for leaf in actions.leaves):
            return None
        obs, info = env.reset(seed=0)
        for place in PLACES if wanted == "auto" else [wanted]:
            if find(place, env, obs, info) is not None:
                return cls(env, actions, place)
        return None

    def refuse(self, fault: str) -> UsageError:
        return UsageError(f"{PLACES[self.place]} {fault} (env.masks_from=none plays without masks)")

    def read(self, obs: Any, info: Mapping[str, Any], ended: bool) -> bytes:
        """No choice follows an episode's end, so its mask may be missing or allow nothing."""
        try:
            mask = find(self.place, self.env, obs, info)
        except Exception:
            if not ended:
                raise
            mask = None
        if mask is None and not ended:
            raise self.refuse("is missing, although the first reset gave one")
        given = {} if mask is None else self.split(mask)
        choices, switches = b"", b""
        for leaf in self.maskable:
            own = given[leaf] if leaf in given else np.ones(options(leaf), bool)
            if isinstance(leaf, Choices):
                choices += self.read_choices(leaf, own, ended).tobytes()
            else:
                switches += self.read_switches(leaf, own, ended).tobytes()
        return choices + switches

    def split(self, mask: Any) -> dict[Leaf, Array]:
        """Returns the masks of the leaves that have one."""
        if not self.maskable[0].path:
            if isinstance(mask, Mapping):
                raise self.refuse(f"has the keys {list(mask)}, but the action space has none")
            return {self.maskable[0]: self.join(self.maskable[0], mask)}
        if is_flat(mask):
            sizes = [options(leaf) for leaf in self.maskable]
            if len(mask) != sum(sizes):
                raise self.refuse(f"has {len(mask)} values, but the action's choices have {sum(sizes)} options")
            return dict(zip(self.maskable, np.split(np.asarray(mask), np.cumsum(sizes)[:-1])))
        found: dict[Leaf, Array] = {}
        self.descend(mask, (), found)
        return found

    def descend(self, mask: Any, path: tuple[str | int, ...], found: dict[Leaf, Array]) -> None:
        below = [leaf for leaf in self.actions.leaves if leaf.path[: len(path)] == path]
        if mask is None:
            return
        if not below or below[0].path != path and np.isscalar(mask):
            raise self.refuse(f"does not fit the action space at {'.'.join(map(str, path))!r}")
        if below[0].path != path:
            for key, part in mask.items() if isinstance(mask, Mapping) else enumerate(mask):
                self.descend(part, (*path, key), found)
        elif below[0] in self.maskable:
            found[below[0]] = self.join(below[0], mask)

    def join(self, leaf: Leaf, mask: Any) -> Array:
        """A mask for each choice must have that choice's length, and not only the right total."""
        if len(leaf.counts) > 1 and leaf.space.nvec.ndim == 1 and not is_flat(mask) and len(mask) > 1:
            lengths = [np.size(part) for part in mask]
            if lengths != leaf.counts:
                raise self.refuse(f"has masks of the lengths {lengths}, but the choices have {leaf.counts} options")
        return flatten(mask)

    def read_choices(self, leaf: Choices, mask: Array, ended: bool) -> Array:
        where = f" for {leaf.name!r}" if leaf.path else ""
        if mask.size != leaf.size:
            raise self.refuse(f"has {mask.size} values{where}, but there are {leaf.size} options")
        allowed = mask.astype(bool)
        if not ended and not np.logical_or.reduceat(allowed, leaf.offsets).all():
            raise self.refuse(f"is {mask.tolist()}{where}, which leaves a choice with no option")
        return allowed

    def read_switches(self, leaf: Leaf, mask: Array, ended: bool) -> Array:
        """Says of each switch whether it may be 0, and whether 1, which is the form of sb3-contrib's masks.

        One value for each switch says whether it may be 1. Once a 2 has been seen, the values are those of
        Gymnasium's sample: 0 and 1 fix the switch, and 2 leaves it free.
        """
        where = f" for {leaf.name!r}" if leaf.path else ""
        if mask.size == leaf.size:
            self.ones_fix |= FREE_SWITCH in mask
            return np.stack([(mask != 1) | (not self.ones_fix), mask != 0], axis=1).ravel()
        if mask.size != 2 * leaf.size:
            raise self.refuse(f"has {mask.size} values{where}, but there are {leaf.size} switches")
        if not ended and not mask.reshape(-1, 2).any(axis=1).all():
            raise self.refuse(f"is {mask.tolist()}{where}, which lets a switch be neither 0 nor 1")
        return mask.astype(bool)
