"""Finding the `forage` program, and running one command of it."""

import importlib.metadata
import importlib.util
import json
import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import IO, Any

Json = dict[str, Any]
StrPath = str | os.PathLike[str]
Callback = Callable[[dict[str, float]], object]

DISTRIBUTION = "forage-rl"


class ForageError(RuntimeError):
    """Forage refused its input, or failed. `fields` has any result all the same, as that of a sweep with failed runs."""

    def __init__(self, message: str, exit_status: int = 1, fields: Json | None = None) -> None:
        super().__init__(message)
        self.exit_status = exit_status
        self.fields = fields or {}


def program() -> str:
    """Returns FORAGE_PROGRAM, or else the program that was installed with this package."""
    return os.environ.get("FORAGE_PROGRAM") or installed_program()


@cache
def installed_program() -> str:
    with suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files(DISTRIBUTION) or []:
            if file.parts[-2:] == ("bin", "forage"):
                return os.path.normpath(str(file.locate()))
    raise ForageError("this package was not installed with its program; name one with FORAGE_PROGRAM")


def environment() -> dict[str, str]:
    """Lets `gym:` environments run in this Python, if it can run them."""
    own = {"FORAGE_PYTHON": sys.executable} if importlib.util.find_spec("gymnasium") else {}
    return own | dict(os.environ)


def flags(**values: object) -> list[str]:
    """Writes flags, leaving out those that are None or False. A list repeats its flag."""
    words = []
    for name, value in values.items():
        for item in value if isinstance(value, list) else [value]:
            if item is not None and item is not False:
                text = os.fspath(item) if isinstance(item, os.PathLike) else "true" if item is True else item
                words.append(f"--{name.replace('_', '-')}={text}")
    return words


def positional(argument: StrPath) -> str:
    """Keeps a path from being read as a flag or as key=value."""
    text = os.fspath(argument)
    return os.path.join(".", text) if text.startswith("-") or "=" in text else text


class Relay(threading.Thread):
    """Shows what the program says on `sys.stderr`, which in a notebook is not the process's standard error."""

    def __init__(self, lines: Iterable[str], progress: bool, reword: Callable[[str], str]) -> None:
        super().__init__(daemon=True)
        self.lines, self.progress, self.reword = lines, progress, reword
        self.shows_error = False
        self.latest: deque[str] = deque(maxlen=40)

    def run(self) -> None:
        failing = False  # The error comes last, and becomes an exception.
        for line in map(self.reword, self.lines):
            self.latest.append(line)
            failing = failing or line.startswith("forage: ")
            wanted = self.shows_error if failing else (self.progress or line.startswith("warning: "))
            if wanted:
                with suppress(OSError, ValueError):  # If nobody read on, the program would wait for ever.
                    print(line, end="", file=sys.stderr, flush=True)


def call(
    command: str,
    options: Sequence[str] = (),
    arguments: Sequence[StrPath] = (),
    *,
    given: str = "",
    callback: Callback | None = None,
    progress: bool = True,
    reword: Callable[[str], str] = str,
) -> Json:
    """Runs a command, with the `given` text as its input, and returns its result.

    Any exception, KeyboardInterrupt included, is raised only once the program has saved and ended.
    """
    words = [program(), command, *map(positional, arguments), *options, *flags(json=True, watch=callback is not None)]
    pipe = subprocess.PIPE
    child = subprocess.Popen(
        words, stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace", env=environment()
    )
    assert child.stdin and child.stdout and child.stderr
    relay = Relay(child.stderr, progress, reword)
    with child:
        try:
            relay.start()
            if callback is None:
                send(child.stdin, given)
                close(child.stdin)
            printed = read_result(child.stdout, child.stdin, callback)
            child.wait()
        except BaseException:
            relay.shows_error = True  # It says where the run was saved.
            let_save(child)
            raise
        finally:
            close(child.stdin)
            relay.join()
    if not printed:
        raise ForageError(f"forage ended with status {child.returncode}:\n{''.join(relay.latest)}", child.returncode)
    result: Json = json.loads(printed)
    if child.returncode:
        raise ForageError(reword(result.pop("error")), result.pop("exit_status"), result)
    return result


def send(stream: IO[str], text: str) -> None:
    with suppress(BrokenPipeError):  # The program has ended, and its result says why.
        stream.write(text)
        stream.flush()


def close(stream: IO[str]) -> None:
    with suppress(BrokenPipeError):
        stream.close()


def read_result(output: IO[str], answers: IO[str], callback: Callback | None) -> str:
    """Hands the callback each row of the log that comes before the result."""
    line = output.readline()
    while callback is not None and line.startswith('{"step":'):
        row = json.loads(line)
        verdict = callback({"step": row["step"]} | {name: float(text) for name, text in row["metrics"].items()})
        send(answers, "continue\n" if verdict is None or verdict else "stop\n")
        line = output.readline()
    return line + output.read()


def let_save(child: "subprocess.Popen[str]") -> None:
    """Stops the program as Ctrl-C does. Another Ctrl-C does not wait, and leaves a run its last checkpoint."""
    assert child.stdin and child.stdout
    try:
        child.send_signal(signal.SIGINT)
        close(child.stdin)
        child.stdout.read()
        child.wait()
    finally:
        child.kill()
