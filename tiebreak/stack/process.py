"""One detached process, which any later command can find, watch and stop."""

import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from tiebreak.stack.errors import StackError
from tiebreak.stack.home import Home
from tiebreak.stack.locks import is_locked, locked

LOG_LIMIT_BYTES = 5_000_000


class Process:
    """It inherits a lock on its pid file, so a pid left by a crash or a reboot is never trusted."""

    def __init__(self, home: Home, name: str, pid_file: Path | None = None) -> None:
        self.home = home
        self.name = name
        self.pid_file = pid_file or home.run / f"{name}.pid"
        self.health_file = self.pid_file.with_suffix(".health")
        self.log = home.logs / f"{name}.log"
        self._log_start = 0

    def start(
        self,
        command: Sequence[str | Path],
        variables: Mapping[str, str],
        *,
        folder: Path | None = None,
        user: int | None = None,
    ) -> "subprocess.Popen[bytes]":
        trim_log(self.log)
        self.pid_file.unlink(missing_ok=True)
        with locked(self.pid_file) as lock, self.log.open("ab") as log:
            self._log_start = log.tell()
            try:
                child = subprocess.Popen(
                    command,
                    env=variables,
                    cwd=folder or self.home.path,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[lock],
                    start_new_session=True,
                    umask=0o077,
                    user=user,
                    group=user,
                    extra_groups=None if user is None else [],
                )
            except OSError as error:
                raise StackError(f"Cannot start {self.name}: {error}.") from error
            os.write(lock, str(child.pid).encode())
        threading.Thread(target=child.wait, daemon=True).start()  # Leaves no zombie.
        return child

    def find(self) -> psutil.Process | None:
        with suppress(psutil.NoSuchProcess, FileNotFoundError, ValueError):
            if is_locked(self.pid_file):
                found = psutil.Process(int(self.pid_file.read_text()))
                if found.status() != psutil.STATUS_ZOMBIE:
                    return found
        return None

    def is_running(self) -> bool:
        return self.find() is not None

    def send(self, number: signal.Signals) -> None:
        if found := self.find():
            with suppress(psutil.NoSuchProcess):
                found.send_signal(number)

    def kill(self) -> None:
        """Kill it, along with what it started and left in its process group."""
        with suppress(OSError, ValueError):
            if is_locked(self.pid_file):
                os.killpg(int(self.pid_file.read_text()), signal.SIGKILL)

    def failure(self, what: str) -> StackError:
        lines = []
        with suppress(FileNotFoundError):
            lines = self.log.read_bytes()[self._log_start :].decode(errors="replace").splitlines()
        ending = "".join(f"\n  {line[:300]}" for line in lines[-6:])
        return StackError(f"The local stack's {self.name} {what}. See {self.log}{ending}")


def trim_log(log: Path) -> None:
    """Move a full log's content to NAME.log.1. Its writers append, so they need not be told."""
    with suppress(FileNotFoundError):
        if log.stat().st_size > LOG_LIMIT_BYTES:
            with log.open("r+b") as full, log.with_suffix(".log.1").open("wb") as older:
                full.seek(-LOG_LIMIT_BYTES, os.SEEK_END)
                shutil.copyfileobj(full, older)
                full.truncate(0)


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    started = time.monotonic()
    while not condition():
        waited = time.monotonic() - started
        if waited > seconds:
            return False
        time.sleep(min(0.005 + waited / 50, 0.2))
    return True


def without_secrets(variables: Mapping[str, str]) -> dict[str, str]:
    endings = ("_KEY", "_TOKEN", "_SECRET")
    return {name: value for name, value in variables.items() if not name.endswith(endings)}
