"""The local stack as a command sees it: take a hold, or pin it up until `down`."""

import fcntl
import json
import os
import secrets
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal, Self

from tiebreak.stack import channel
from tiebreak.stack.blueprint import Blueprint
from tiebreak.stack.errors import StackError
from tiebreak.stack.locks import is_locked, locked
from tiebreak.stack.process import Process, wait_until, without_secrets
from tiebreak.stack.servers import PATIENCE_SECONDS, Servers

Level = Literal["database", "work"]


@dataclass(frozen=True)
class Addresses:
    database_url: str
    redis_url: str
    # Of each extra, by name.
    urls: dict[str, str]
    token: str = field(repr=False)
    logs: Path


class Hold:
    """Keeps the stack up until it is released or its process dies."""

    def __init__(self, stack: "LocalStack", level: Level) -> None:
        self.level = level
        self.database_url = stack.servers.database_url
        self.redis_url = stack.servers.redis_url
        self._stack = stack
        self._locks = ExitStack()
        self._descriptors = [
            self._locks.enter_context(locked(stack.home.holds[name], fcntl.LOCK_SH))
            for name in {"database", level}
        ]

    @property
    def is_valid(self) -> bool:
        """False once released, and after `down`, which ends every hold."""
        return bool(self._descriptors) and all(os.fstat(d).st_nlink for d in self._descriptors)

    def check(self) -> None:
        """For a command that waits: raises if it would wait in vain. Revives the supervisor."""
        if not self.is_valid:
            raise StackError("The local stack was stopped. `tiebreak up` carries on with its jobs.")
        report = self._stack._ask("report")
        if self.level == "database":
            return
        if not report["working"] and self.is_valid:
            report = self._stack._ask_for_work()
        if report["problem"]:
            raise StackError(report["problem"])

    def release(self) -> None:
        self._descriptors = []
        self._locks.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


class LocalStack:
    def __init__(self, home: Path, variables: Mapping[str, str], blueprint: Blueprint) -> None:
        self.servers = Servers(home, variables)
        self.home = self.servers.home
        self._blueprint = blueprint
        self._supervisor = Process(self.home, "supervisor")
        self._variables = {
            **variables,
            # uv installs no bytecode. If none is written either, every start takes 5 s longer.
            "PYTHONDONTWRITEBYTECODE": "",
            "TIEBREAK_HOME": str(self.home.path),
            "TIEBREAK_DATABASE_URL": self.servers.database_url,
            "TIEBREAK_REDIS_URL": self.servers.redis_url,
        }

    def acquire(self, level: Level) -> Hold:
        """Return once the database is usable. At level "work", the workers are then booting."""
        self.home.prepare()
        self.servers.postgres.programs()
        with ExitStack() as on_failure:
            hold = on_failure.enter_context(Hold(self, level))
            # First, so that whatever an interrupted command has started is stopped again.
            was_supervised = not self._start_supervisor()
            self.servers.postgres.start()
            migrated = self._migrate()
            if level == "work":
                self.servers.redis.start()
                self._ask_for_work()
            elif migrated and was_supervised:
                self._ask("upgrade", blueprint=asdict(self._blueprint))
            on_failure.pop_all()
        return hold

    def up(self) -> Addresses:
        """Start everything, the extras too, and keep it up until `down`."""
        with self.acquire("work") as hold:
            token = self._token()
            urls: dict[str, str] = {}

            def are_listening() -> bool:
                hold.check()
                report = self._ask("pin", variables=self._variables, token=token)
                if report["problem"]:
                    raise StackError(report["problem"])
                urls.update(report["urls"])
                return urls.keys() >= self._blueprint.extras.keys()

            if not wait_until(are_listening, 120):
                silent = next(name for name in self._blueprint.extras if name not in urls)
                raise Process(self.home, silent).failure("is not listening")
        return Addresses(hold.database_url, hold.redis_url, urls, token, self.home.logs)

    def down(self, on_wait: Callable[[int], None] = lambda workers: None) -> bool:
        """Stop everything, and tell whether anything was running.

        If workers take a while over their calls, `on_wait` gets their number as it changes.
        """
        if not self.is_running():
            return False
        self.home.prepare()
        self._ask("close")
        patient_until, told = time.monotonic() + 1, 0
        while self._supervisor.is_running():
            report = channel.ask(self.home, {"do": "report"}, PATIENCE_SECONDS)
            if report and not report["closing"]:
                break  # Another command has asked for the stack since.
            if report and report["draining"] not in (0, told) and time.monotonic() > patient_until:
                on_wait(told := report["draining"])
            time.sleep(0.05)
        return True

    def is_running(self) -> bool:
        return any(is_locked(path) for path in self.home.run.glob("*.pid"))

    def stale(self, names: Iterable[str]) -> list[str]:
        """Those of the variables for which the workers have another value. Empty means unset."""
        if not self._supervisor.is_running():
            return []
        return list(self._ask("compare", values=self._values(names))["stale"])

    def refresh(self, names: Iterable[str]) -> None:
        """Replace the dispatcher and workers with ones that have these variables' new values."""
        if self._supervisor.is_running():
            self._ask("refresh", values=self._values(names))

    def _values(self, names: Iterable[str]) -> dict[str, str]:
        return {name: self._variables.get(name, "").strip() for name in names}

    def _ask_for_work(self) -> channel.Message:
        return self._ask("work", blueprint=asdict(self._blueprint), variables=self._variables)

    def _ask(self, do: str, **details: object) -> channel.Message:
        reply: channel.Message = {}

        def is_settled() -> bool:
            reply.update(channel.ask(self.home, {"do": do, **details}, PATIENCE_SECONDS) or {})
            return bool(reply) or not self._supervisor.is_running()

        for _ in range(2):  # The first may have been on its way out.
            self._start_supervisor()
            if wait_until(is_settled, 60) and reply:
                return reply
        raise self._supervisor.failure("does not answer")

    def _start_supervisor(self) -> bool:
        with locked(self.home.run / "supervisor.lock"):
            if self._supervisor.is_running():
                return False
            cache = {n: v for n, v in self._variables.items() if n in ("HOME", "XDG_CACHE_HOME")}
            start = {"blueprint": asdict(self._blueprint), "variables": cache}
            (self.home.run / "supervisor.json").write_text(json.dumps(start))
            command = [sys.executable, "-P", "-m", "tiebreak.stack.supervisor", str(self.home.path)]
            self._supervisor.start(command, without_secrets(self._variables))
            return True

    def _migrate(self) -> bool:
        # Beside the data, so that a restored or deleted database takes its version along.
        record = self.home.data / "tiebreak-schema"
        with locked(self.home.run / "migrate.lock"):
            with suppress(FileNotFoundError):
                if record.read_text() == self._blueprint.schema_version:
                    return False
            migration = Process(self.home, "migration")
            # An interrupted command leaves its migration to finish.
            wait_until(lambda: not migration.is_running(), float("inf"))
            if migration.start(self._blueprint.migrate, without_secrets(self._variables)).wait():
                raise migration.failure("failed")
            record.write_text(self._blueprint.schema_version)
            return True

    def _token(self) -> str:
        if given := self._variables.get("TIEBREAK_API_TOKEN", "").strip():
            return given
        path = self.home.path / "token"
        with locked(path):
            if not path.read_text():
                path.write_text(secrets.token_urlsafe(32))
            return path.read_text().strip()
