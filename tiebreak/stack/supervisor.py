"""The detached process that keeps a home's stack up for as long as it is needed."""

import fcntl
import json
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tiebreak.stack.blueprint import Blueprint
from tiebreak.stack.channel import Listener, Message
from tiebreak.stack.crew import Crew, Role
from tiebreak.stack.errors import StackError
from tiebreak.stack.headcount import Headcount
from tiebreak.stack.locks import is_locked, locked
from tiebreak.stack.process import Process, trim_log, wait_until, without_secrets
from tiebreak.stack.servers import Server, Servers

TICK_SECONDS = 0.25
# Such as psql on the URL that `tiebreak db` printed.
_HAS_SESSIONS = """SELECT count(*) FROM pg_stat_activity
WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"""


class Supervisor:
    def __init__(self, servers: Servers, blueprint: Blueprint) -> None:
        self.servers = servers
        self.blueprint = blueprint
        self.home = servers.home
        self.crew = Crew(self.home)
        self.headcount = Headcount()
        self.process = Process(self.home, "supervisor")
        # Those of the dispatcher and workers, and of the extras; None while they are not wanted.
        self.variables: dict[str, str] | None = None
        self.extra_variables: dict[str, str] | None = None
        self.needed_at = dict.fromkeys(self.home.holds, time.monotonic())
        self.closing = False
        self.terminated = False
        # Deleting the home deletes the pid files.
        self.seen: set[psutil.Process] = set()
        # A file, so that it outlives a killed supervisor along with the crew, but not a reboot.
        self.pin = self.home.run / "pinned"
        if not self.crew.members:
            self.pin.unlink(missing_ok=True)

    def run(self) -> None:
        wait_until(self._owns_home, 5)
        listener = Listener(self.home)
        while self._owns_home():
            try:
                if self.terminated:
                    self.terminated = False
                    self._close()
                self._tick()
                if self._stop_if_unneeded():
                    return
                listener.serve_one(self._answer, TICK_SECONDS)
            except (OSError, StackError) as error:  # Such as a full disk. The keys live only here.
                with suppress(OSError):
                    print(error, flush=True)
                time.sleep(1)
        self._abandon()

    def _answer(self, request: Message) -> Message:
        stale: list[str] = []
        match request:
            case {"do": "work", "blueprint": blueprint, "variables": variables}:
                # Whoever retries after a failure to start may have mended the environment.
                if self.variables is None or self._problem():
                    self.variables = variables
                    self.crew.backoffs.clear()
                self.blueprint = Blueprint(**blueprint)
                self.needed_at["work"] = time.monotonic()
                self.closing = False
            case {"do": "upgrade", "blueprint": blueprint}:
                self.blueprint = Blueprint(**blueprint)
            case {"do": "pin", "variables": variables, "token": token}:
                kept = self.extra_variables or without_secrets(variables)
                self.extra_variables = kept | {"TIEBREAK_API_TOKEN": token}
                self.pin.touch()
            case {"do": "compare", "values": values} if self.variables is not None:
                stale = [n for n in values if values[n] != self.variables.get(n, "").strip()]
            case {"do": "refresh", "values": values} if self.variables is not None:
                kept = {name: old for name, old in self.variables.items() if name not in values}
                self.variables = kept | {name: new for name, new in values.items() if new}
            case {"do": "close"}:
                self._close()
        self._tick()
        return {
            "stale": stale,
            "working": self.variables is not None,
            "problem": self._problem(with_extras=request["do"] == "pin"),
            "urls": self.crew.urls() if request["do"] == "pin" else {},
            "draining": sum(member.retired and member.is_worker for member in self.crew.members),
            "closing": self.closing and bool(self.crew.members or not self._is_held("database")),
        }

    def _tick(self) -> None:
        self.home.link()  # Cleaners of /tmp remove it.
        self.crew.bury()
        if self._needs_work():
            self._keep_up(self.servers.postgres)
            self._keep_up(self.servers.redis)
            if self.variables is not None:  # Else a predecessor's crew carries on as it is.
                self.headcount.observe(time.monotonic(), self.crew.worker_cpu_seconds())
                self.crew.arrange(self._roles(self.variables))
        else:
            self.variables = self.extra_variables = None
            self.headcount = Headcount()
            self.crew.arrange({})
            if self.crew.members or self._is_held("database"):
                self._keep_up(self.servers.postgres)
        processes = [member.process for member in self.crew.members]
        processes += [self.servers.postgres.process, self.servers.redis.process]
        self.seen = {known for known in self.seen if known.is_running()}
        self.seen.update(found for process in processes if (found := process.find()))
        for log in self.home.logs.glob("*.log"):
            trim_log(log)

    def _needs_work(self) -> bool:
        has_crew = any(not member.retired for member in self.crew.members)
        if self.closing or (self.variables is None and not has_crew):
            return False
        if self.pin.exists() or self._is_held("work"):
            self.needed_at["work"] = time.monotonic()
        elif self._has_lingered("work"):
            if self.servers.ask(self.blueprint.job_is_running) is False:
                return False
            self.needed_at["work"] = time.monotonic()
        return True

    def _roles(self, variables: dict[str, str]) -> dict[str, Role]:
        blueprint = self.blueprint
        workers = dict.fromkeys(self.headcount.names, blueprint.worker)
        commands = {"dispatcher": blueprint.dispatcher, **workers}
        return {
            name: Role(list(command), given, blueprint.schema_version)
            for group, given in ((commands, variables), (blueprint.extras, self.extra_variables))
            if given is not None
            for name, command in group.items()
        }

    def _keep_up(self, server: Server) -> None:
        name = server.process.name
        if server.is_running():
            self.crew.backoffs.pop(name, None)
        elif name not in self.crew.backoffs:
            self.crew.backoffs[name].fail(None)  # Not at once: the home may be half deleted.
        # Creating the database is left to commands, which can show why it fails.
        elif self.crew.backoffs[name].is_over and self.home.data.exists():
            try:
                server.start()
            except StackError as error:
                self.crew.backoffs[name].fail(error)

    def _problem(self, with_extras: bool = False) -> str | None:
        problems = (
            backoff.problem
            for name, backoff in self.crew.backoffs.items()
            if with_extras or name not in self.blueprint.extras
        )
        return next(filter(None, problems), None)

    def _close(self) -> None:
        self.closing = True
        for path in (self.pin, *self.home.holds.values()):
            path.unlink(missing_ok=True)

    def _stop_if_unneeded(self) -> bool:
        if self._is_held("database"):
            self.needed_at["database"] = time.monotonic()
        if self.crew.members or self.variables is not None:
            return False
        if not (self.closing or self._has_lingered("database")):
            return False
        if not self.closing and self.servers.ask(_HAS_SESSIONS):
            self.needed_at["database"] = time.monotonic()
            return False
        # A command that arrives from here on waits for this lock, then starts a new stack.
        gate = locked(self.home.holds["database"], fcntl.LOCK_EX | fcntl.LOCK_NB)
        with suppress(BlockingIOError), gate:
            self.servers.redis.stop()
            self.servers.postgres.stop()
            self.process.pid_file.unlink(missing_ok=True)
            return True
        return False

    def _abandon(self) -> None:
        """The home is gone, and with it anything worth finishing."""
        for found in self.seen:
            with suppress(psutil.Error, OSError):
                if found.is_running():
                    # On SIGQUIT, Postgres takes its backends and shared memory with it.
                    is_postgres = found.name() == "postgres"
                    os.killpg(found.pid, signal.SIGQUIT if is_postgres else signal.SIGKILL)
        if self.home.short != self.home.path and not self.home.path.exists():
            self.home.short.unlink(missing_ok=True)

    def _is_held(self, level: str) -> bool:
        return is_locked(self.home.holds[level], against=fcntl.LOCK_EX)

    def _has_lingered(self, level: str) -> bool:
        return time.monotonic() - self.needed_at[level] > self.blueprint.linger_seconds

    def _owns_home(self) -> bool:
        found = self.process.find()
        return found is not None and found.pid == os.getpid()


def main(home: Path) -> None:
    start = json.loads((home / "run/supervisor.json").read_text())
    supervisor = Supervisor(Servers(home, start["variables"]), Blueprint(**start["blueprint"]))
    signal.signal(signal.SIGTERM, lambda *_: setattr(supervisor, "terminated", True))
    supervisor.run()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
