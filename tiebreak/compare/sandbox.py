"""Putting questions to the child processes that do symbolic maths."""

import atexit
import json
import os
import posix
import selectors
import signal
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal

Claim = Literal["equal", "multiple", "positive multiple"]

# Two, so that comparisons go on while one child is held by a hard expression.
CHILDREN = 2
CPU_SECONDS = 2.0
# Only for a child that is getting no CPU time at all.
WALL_SECONDS = 120.0


class TooHard(Exception):
    """The comparison passed one of its limits."""


class Unavailable(Exception):
    """No child process answered, which says nothing about the answers."""


@lru_cache(maxsize=4096)
def ask(claim: Claim, left: str, right: str, tolerance: float) -> bool:
    try:
        reply = _pool().ask(json.dumps([claim, left, right, tolerance]).encode() + b"\n")
    except OSError as error:
        raise Unavailable(f"the maths process did not start: {error}") from error
    if reply == b"too hard":
        raise TooHard
    return reply == b"yes"


class _Child:
    """Started through `posix`: once gevent has patched `os` and `subprocess`, they fork the whole
    worker, and work only on its main thread."""

    def __init__(self) -> None:
        script = Path(__file__).with_name("algebra.py")
        paths = os.pathsep.join(path for path in sys.path if Path(path).is_absolute())
        their_input, self._questions = os.pipe()
        self._replies, their_output = os.pipe()
        try:
            self.pid = posix.posix_spawn(
                sys.executable,
                [sys.executable, "-P", "-Wignore", str(script), str(CPU_SECONDS)],
                {"PYTHONPATH": paths, "PYTHONHASHSEED": "0"},
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, their_input, 0),
                    (os.POSIX_SPAWN_DUP2, their_output, 1),
                ],
                setpgroup=0,  # Ctrl-C is for the parent to handle.
            )
        except OSError:
            _close_all(self._questions, self._replies)
            raise
        finally:
            _close_all(their_input, their_output)

    def ask(self, question: bytes) -> bytes:
        """The reply, or nothing if the child has ended. Each fits in a pipe's buffer."""
        with suppress(BrokenPipeError), selectors.DefaultSelector() as selector:
            os.write(self._questions, question)
            selector.register(self._replies, selectors.EVENT_READ)
            if selector.select(WALL_SECONDS):
                return os.read(self._replies, 100).strip()
        return b""

    def stop(self) -> int | None:
        """End the child. Its exit status is unknown if gevent has collected it first."""
        try:
            pid, status = posix.waitpid(self.pid, os.WNOHANG)
            if not pid:
                os.kill(self.pid, signal.SIGKILL)
                _, status = posix.waitpid(self.pid, 0)
            return os.waitstatus_to_exitcode(status)
        except (ChildProcessError, ProcessLookupError):
            return None
        finally:
            _close_all(self._questions, self._replies)


def _close_all(*descriptors: int) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


class _Pool:
    def __init__(self) -> None:
        self._turns = threading.Semaphore(CHILDREN)
        self._idle: list[_Child] = []

    def ask(self, question: bytes) -> bytes:
        with self._turns:
            # A child may have been killed from outside, so a new one gets a second try.
            for find_child in (self._take, _Child):
                child, reply = find_child(), b""
                try:
                    reply = child.ask(question)
                finally:
                    # An interrupted caller must not leave its reply for the next one to read.
                    status = None if reply else child.stop()
                if reply:
                    self._idle.append(child)
                    return reply
                if status == -signal.SIGPROF:
                    return b"too hard"
        raise Unavailable(f"the maths process ended with status {status}")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().stop()

    def _take(self) -> _Child:
        with suppress(IndexError):
            return self._idle.pop()
        return _Child()


_pools: dict[int, _Pool] = {}


def _pool() -> _Pool:
    """Made on first use, after any patching by gevent, and again after a fork."""
    return _pools.get(os.getpid()) or _pools.setdefault(os.getpid(), _Pool())


@atexit.register
def _close() -> None:
    if pool := _pools.get(os.getpid()):
        pool.close()
