"""What Forage runs in Python: a call of start follows this text, with the sources of the modules beside it."""

from __future__ import annotations

import importlib
import sys
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType


class Embedded(Loader):
    """Imports modules from their texts."""

    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self.sources else None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self.sources[module.__name__], f"<{module.__name__}>", "exec"), vars(module))  # noqa: S102


def start(sources: dict[str, str]) -> None:
    sys.meta_path.insert(0, Embedded(sources))
    sys.argv = ["forage"]
    globals().pop("__file__", None)  # or a child that multiprocessing spawns would look for a file named <stdin>
    importlib.import_module("forage_supervisor").fork_worker()
    importlib.import_module("forage_worker").main()
