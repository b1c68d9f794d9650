"""Sees to it that nothing outlives Forage, although an environment hangs or starts daemons.

The process that Forage starts forks the worker, and stays behind as the ancestor of all that the worker starts.
"""

import contextlib
import ctypes
import faulthandler
import math
import os
import resource
import select
import signal
import sys
import time
from pathlib import Path
from typing import NoReturn

REQUESTS, REPLIES, STACK = PIPES = 3, 4, 5
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1)
GIVE_UP = signal.SIGRTMIN + 7  # one that an environment has no use for
PR_SET_CHILD_SUBREAPER = 36
SECONDS_TO_CLOSE = 3
SECONDS_BETWEEN_LOOKS = 0.1


def fork_worker() -> None:
    """Returns in the worker alone."""
    for (
        number
    ) in STOP_SIGNALS:  # A scheduler signals every process of a job, and Forage needs these until it has saved.
        signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # lets a background group write to the terminal
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)  # orphans become our children
    if worker := os.fork():
        os.close(REPLIES)
        status = supervise(worker)
        end_descendants()
        exit_like(status)

    for pipe in PIPES:
        os.set_inheritable(pipe, False)
    os.register_at_fork(after_in_child=disown)
    faulthandler.enable()
    # The stack is written even from a hang in C. From one in Python, the worker goes on to close its environments.
    signal.signal(GIVE_UP, lambda *_: sys.exit(1))
    faulthandler.register(GIVE_UP, STACK, all_threads=False, chain=True)


def disown() -> None:
    """Makes a process that an environment forks an ordinary one, without our pipes."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    null = os.open(os.devnull, os.O_RDWR)
    for pipe in PIPES:
        os.dup2(null, pipe, inheritable=False)
    os.close(null)


def hung_up(pipe: int) -> bool:
    """Says whether Forage has closed its end."""
    poll = select.poll()
    poll.register(pipe, 0)  # a hang-up or an error is reported unasked
    return bool(poll.poll(0))


def supervise(worker: int) -> int:
    """Returns the worker's exit status. Once Forage has hung up, the worker has a few seconds left."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    deadline = math.inf
    while True:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == worker:
            return status
        if deadline == math.inf and hung_up(REQUESTS):
            deadline = time.monotonic() + SECONDS_TO_CLOSE
            if not hung_up(STACK):  # Forage has given up on an answer, and listens for where the worker stands.
                os.kill(worker, GIVE_UP)
        if time.monotonic() > deadline:
            os.kill(worker, signal.SIGKILL)
        if not ended:
            signal.sigtimedwait([signal.SIGCHLD], SECONDS_BETWEEN_LOOKS)


def children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):  # it has just ended
            _state, parent = Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()[:2]
            if int(parent) == os.getpid():
                found.append(int(name))
    return found


def end_descendants() -> None:
    """The children of each child that is killed become ours in turn, whatever their session."""
    with contextlib.suppress(ChildProcessError):  # none is left
        while True:
            os.waitpid(-1, os.WNOHANG)
            killed = []
            for child in children():
                with contextlib.suppress(PermissionError):  # it runs as another user
                    os.kill(child, signal.SIGKILL)
                    killed.append(child)
            if not killed:
                return
            for child in killed:
                os.waitpid(child, 0)


def exit_like(status: int) -> NoReturn:
    """Ends as the worker did, for Forage to report."""
    if os.WIFSIGNALED(status):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if os.WTERMSIG(status) != signal.SIGKILL:
            signal.signal(os.WTERMSIG(status), signal.SIG_DFL)
        os.kill(os.getpid(), os.WTERMSIG(status))
    os._exit(os.WEXITSTATUS(status))
