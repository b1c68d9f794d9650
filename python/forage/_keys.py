"""Keyword arguments as Forage's keys, and as the YAML that it reads them from."""

import importlib.util
import json
import os
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from ._program import Json, call


def dotted(keywords: Mapping[str, Any], prefix: str = "") -> Json:
    """Makes the key `eval.every` of `eval__every=N`, and of `eval={"every": N}`."""
    keys: Json = {}
    for name, value in keywords.items():
        key = prefix + str(name).replace("__", ".")
        nested = isinstance(value, Mapping) and key != "validation.data"  # There it is a dataset.
        for whole, setting in (dotted(value, key + ".") if nested else {key: value}).items():
            if whole in keys:
                raise TypeError(f"the key {whole} is given twice")
            keys[whole] = setting
    return keys


def yaml(value: object, name: str = "") -> str:
    """Writes a value on one line. Text is always quoted, so "no", "1e3" and "null" stay text."""
    if hasattr(value, "tolist"):  # as NumPy's arrays and numbers have, and the columns of a DataFrame
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, timedelta):
        value = f"{value.total_seconds():f}s"
    if isinstance(value, str):
        # JSON writes a character beyond 16 bits as two escapes, which YAML refuses.
        return re.sub(r"[^ -~]", lambda found: f"\\U{ord(found[0]):08x}", json.dumps(value, ensure_ascii=False))
    if value is None or isinstance(value, bool | int | float):
        return json.dumps(value)
    if isinstance(value, Mapping):
        # To a key that takes text, "null" would be those four letters. No value at all is None to every key.
        pairs = (f"{yaml(str(key))}: {'' if item is None else yaml(item, key)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple | range):
        return "[" + ", ".join(yaml(item, name) for item in value) + "]"
    raise TypeError(
        f"{name} is a {type(value).__name__}; a key takes a number, a bool, text, a path or a list of those"
    )


def environment_id(env: str | None) -> str | None:
    """Sends an id that Forage has no environment for to Gymnasium, if it is registered there."""
    if env is not None and not isinstance(env, str):
        raise TypeError(f"env is a {type(env).__name__}; give an id, since environments are made in another process")
    if not env or ":" in env or not importlib.util.find_spec("gymnasium") or env in call("list")["environments"]:
        return env
    import gymnasium

    if env not in gymnasium.registry:
        return env
    entry = gymnasium.registry[env].entry_point
    module = entry.partition(":")[0] if isinstance(entry, str) else entry.__module__
    if module == "__main__":
        raise ValueError(f"env {env!r} is defined in this script or notebook; define and register it in a module")
    return f"gym:{env}" if module.startswith("gymnasium.") else f"gym:{module}:{env}"
