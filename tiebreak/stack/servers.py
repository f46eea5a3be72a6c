"""A home's PostgreSQL and Valkey. They listen only on sockets inside private folders."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from tiebreak.stack.home import Home
from tiebreak.stack.install import find_programs
from tiebreak.stack.locks import is_locked, locked
from tiebreak.stack.process import Process, wait_until

# Crash recovery and the last checkpoint can each have gigabytes to write.
PATIENCE_SECONDS = 300
# Postgres refuses root. No account has this id, so no other service can read its files.
POSTGRES_UID = 65530
# On macOS, Postgres does not start without a locale.
SERVER_VARIABLES = {"LC_ALL": "C", "PATH": os.defpath}
POSTGRES_SETTINGS = {
    "listen_addresses": "",
    "unix_socket_directories": ".",
    "max_connections": "200",
    "shared_buffers": "256MB",
    "work_mem": "16MB",
    "maintenance_work_mem": "256MB",
    "max_wal_size": "4GB",
    "timezone": "UTC",
    "jit": "off",
    # Statements, and the errors and details that quote them, hold users' text.
    "log_min_error_statement": "panic",
    "log_min_messages": "log",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}


class Server(ABC):
    """Any number of processes may start, stop and watch the same server at once."""

    stop_signal: signal.Signals

    def __init__(self, home: Home, name: str, variables: Mapping[str, str]) -> None:
        self.home = home
        self.process = Process(home, name)
        self._variables = variables
        self._turn = home.run / f"{name}.lock"

    def start(self) -> None:
        """Start it unless it is running, and return once it is ready."""
        self.home.prepare()
        with locked(self._turn):
            if not self.is_running():
                self.kill()  # Children of a killed server may still be writing.
                self._launch(self.programs())
            wait_until(lambda: self._is_ready() or not self.is_running(), PATIENCE_SECONDS)
            if not self._is_ready():
                raise self.process.failure("did not start")

    def stop(self) -> None:
        if self.is_running():
            with locked(self._turn):
                self.process.send(self.stop_signal)
                wait_until(lambda: not self.is_running(), PATIENCE_SECONDS)
        self.kill()

    def kill(self) -> None:
        """Send SIGKILL to all its processes, and return once they are gone."""

        def is_gone() -> bool:
            if not is_locked(self.process.pid_file):
                return True
            self._kill_processes()
            return False

        if not wait_until(is_gone, 30):
            raise self.process.failure("cannot be stopped")

    def is_running(self) -> bool:
        return self.process.is_running()

    def programs(self) -> Path:
        return find_programs(self._variables)

    def _kill_processes(self) -> None:
        self.process.kill()

    @abstractmethod
    def _launch(self, programs: Path) -> None: ...

    @abstractmethod
    def _is_ready(self) -> bool: ...


class Postgres(Server):
    stop_signal = signal.SIGINT

    def _launch(self, programs: Path) -> None:
        data = self.home.data
        if not data.exists():
            self._create(programs)
        # Nothing is running, but Postgres would refuse if their pid now names another process.
        for stale in ("postmaster.pid", ".s.PGSQL.5432.lock"):
            (data / stale).unlink(missing_ok=True)
        settings = [f"--{name}={value}" for name, value in POSTGRES_SETTINGS.items()]
        command = [str(programs / "postgres"), "-D", _as_postgres_sees(data), *settings]
        user = _hand_over(data, POSTGRES_UID)
        self.process.start(command, SERVER_VARIABLES, folder=data, user=user)

    def _create(self, programs: Path) -> None:
        initdb = Process(self.home, "postgres", self.home.run / "initdb.pid")
        # One that an interrupted command left behind ends by itself.
        wait_until(lambda: not is_locked(initdb.pid_file), PATIENCE_SECONDS)
        draft = self.home.path / "postgres.new"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        command = [str(programs / "initdb"), "-D", _as_postgres_sees(draft), "--no-instructions"]
        command += ["--username=tiebreak", "--auth-local=trust", "--auth-host=reject"]
        command += ["--encoding=UTF8", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        # Unlike the server, initdb needs a user that has a name.
        user = _hand_over(draft, pwd.getpwnam("nobody").pw_uid) if os.geteuid() == 0 else None
        if initdb.start(command, SERVER_VARIABLES, folder=draft, user=user).wait():
            raise initdb.failure("could not create its database")
        draft.rename(self.home.data)

    def _is_ready(self) -> bool:
        with suppress(FileNotFoundError):
            status = (self.home.data / "postmaster.pid").read_bytes().split()[-1:]
            return status == [b"ready"] and _accepts(self.home.short / "postgres/.s.PGSQL.5432")
        return False

    def _kill_processes(self) -> None:
        # Each backend leads a process group of its own, but all work in the data folder.
        self.process.kill()
        for found in psutil.process_iter(["name", "cwd"]):
            if found.info == {"name": "postgres", "cwd": str(self.home.data)}:
                with suppress(psutil.NoSuchProcess):
                    found.kill()


class Valkey(Server):
    stop_signal = signal.SIGTERM

    def _launch(self, programs: Path) -> None:
        command = [str(programs / "valkey-server"), "--port", "0", "--unixsocket", "redis.sock"]
        command += ["--save", "", "--appendonly", "no"]
        self.process.start(command, SERVER_VARIABLES, folder=self.home.run)

    def _is_ready(self) -> bool:
        return _accepts(self.home.short / "run/redis.sock")


class Servers:
    """The URLs hold no secret and depend on the home's path alone."""

    def __init__(self, home: Path, variables: Mapping[str, str]) -> None:
        self.home = Home(home)
        self.postgres = Postgres(self.home, "postgres", variables)
        self.redis = Valkey(self.home, "redis", variables)
        # With the port, a PGPORT in the user's shell cannot lead elsewhere.
        self.database_url = (
            f"postgresql://tiebreak@/postgres?host={self.home.short}/postgres&port=5432"
        )
        # As redis-py spells it. Celery's name for the scheme is redis+socket.
        self.redis_url = f"unix://{self.home.short}/run/redis.sock"

    def ask(self, query: str) -> bool | None:
        """Postgres's answer to a yes-or-no query, or None if it gave none. No row means no."""
        command = [str(self.postgres.programs() / "psql"), "-XAtc", query, self.database_url]
        try:
            result = subprocess.run(
                command, env=SERVER_VARIABLES, capture_output=True, check=True, timeout=5
            )
        except (OSError, subprocess.SubprocessError):
            return None
        return result.stdout.strip() not in (b"", b"f", b"0")


def _accepts(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def _as_postgres_sees(folder: Path) -> str:
    """Root starts Postgres inside the folder, as its user may not pass the folders above."""
    return "/proc/self/cwd" if os.geteuid() == 0 and sys.platform == "linux" else str(folder)


def _hand_over(folder: Path, user: int) -> int | None:
    """As root, give the folder to `user`. Returns the user to switch to, if any."""
    if os.geteuid() != 0:
        return None
    if folder.stat().st_uid != user:
        for path in (*folder.rglob("*"), folder):
            os.chown(path, user, user, follow_symlinks=False)
    return user
