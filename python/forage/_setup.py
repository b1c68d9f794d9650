"""Setting up the native libraries, which the first command that needs them does by itself."""

import importlib.util
import os
import sys
from functools import cache

from ._program import ForageError, Json, StrPath, call, flags, program


def setup(*, torch: StrPath | None = None, route: str | None = None, cuda: bool = False, cpu: bool = False) -> Json:
    """Runs `forage setup`, and returns what is set up. Call it to change the choice of libraries, or to add to them."""
    return call("setup", flags(torch=torch, route=route, cuda=cuda, cpu=cpu))


def ensure_setup() -> None:
    ensure_once(program(), os.environ.get("FORAGE_CACHE"))


@cache
def ensure_once(_program: str, _cache: str | None) -> None:
    """Keeps a choice that the cache holds, since the command line and other environments share it."""
    status = call("setup", flags(status=True))
    libtorch = status["parts"][0]
    if "problem" not in libtorch:
        return
    print("Setting up Forage's libraries. This takes some minutes, once.", file=sys.stderr, flush=True)
    torch_is_gone = status["route"] == "torch" and not os.path.exists(libtorch["path"])
    if status["route"] and not torch_is_gone:
        setup()
    elif not set_up_with_own_torch():
        setup(route="auto")


def set_up_with_own_torch() -> bool:
    """Leaves it to set-up to say whether this environment's PyTorch suits."""
    found = importlib.util.find_spec("torch")
    if found is None or found.origin is None:
        return False
    try:
        setup(torch=os.path.dirname(found.origin))
    except ForageError as error:
        if error.exit_status != 1:
            raise
        print(f"warning: going on without this environment's PyTorch: {error}", file=sys.stderr)
        return False
    return True
