"""Keeps the dispatcher, the workers and the web servers in line with what is wanted."""

import signal
import subprocess
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from tiebreak.stack.errors import StackError
from tiebreak.stack.home import Home
from tiebreak.stack.ports import choose_port, listens_on
from tiebreak.stack.process import Process

# After SIGTERM. A worker finishes its calls in flight, which are already paid for.
WORKER_GRACE_SECONDS = 30 * 60
GRACE_SECONDS = 30
# An exit sooner than this counts as a failure to start.
SETTLED_SECONDS = 30


@dataclass(frozen=True)
class Role:
    """A process is replaced when any of this changes."""

    command: list[str]
    variables: dict[str, str] = field(repr=False)
    schema_version: str

    @property
    def needs_port(self) -> bool:
        return "{port}" in self.command


@dataclass
class Backoff:
    failures: int = 0
    retry_at: float = 0
    error: StackError | None = None

    def fail(self, error: StackError | None) -> None:
        self.retry_at = time.monotonic() + min(0.25 * 2 ** min(self.failures, 7), 30)
        self.failures += 1
        self.error = error

    @property
    def is_over(self) -> bool:
        return time.monotonic() >= self.retry_at

    @property
    def problem(self) -> str | None:
        """Why it cannot start, once that is no longer likely to be an accident."""
        return str(self.error) if self.error and self.failures >= 3 else None


@dataclass
class Member:
    process: Process
    # Both are None for one left by a supervisor that was killed.
    role: Role | None = None
    child: "subprocess.Popen[bytes] | None" = None
    port: int = 0
    started_at: float = field(default_factory=time.monotonic)
    retired: bool = False
    kill_at: float | None = None

    @property
    def is_worker(self) -> bool:
        return self.process.name.startswith("worker")


class Crew:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.backoffs: defaultdict[str, Backoff] = defaultdict(Backoff)
        self.members = [
            Member(Process(home, path.name.split(".")[0], path))
            for path in home.run.glob("*.*.pid")
        ]
        self.bury()

    def bury(self) -> None:
        """Forget the processes that have ended."""
        for member in [member for member in self.members if not member.process.is_running()]:
            self.members.remove(member)
            member.process.kill()
            member.process.pid_file.unlink(missing_ok=True)
            member.process.health_file.unlink(missing_ok=True)
            if member.retired or not member.child:
                continue
            name, status = member.process.name, member.child.wait()
            print(f"{time.strftime('%F %T')} {name} ended with status {status}", flush=True)
            if time.monotonic() - member.started_at > SETTLED_SECONDS:
                self.backoffs.pop(name, None)
            killed = status == -signal.SIGKILL
            self.backoffs[name].fail(None if killed else member.process.failure("keeps stopping"))

    def arrange(self, wanted: dict[str, Role]) -> None:
        """Start what is missing and retire the rest, without waiting for either."""
        for member in self.members:
            if member.role is None or member.role != wanted.get(member.process.name):
                member.retired = True
        self._stop_retired(in_order=not wanted)
        for name, role in wanted.items():
            # A successor starts beside the one that drains, unless it needs the same port.
            present = any(
                member.process.name == name and (role.needs_port or not member.retired)
                for member in self.members
            )
            if not present and self.backoffs[name].is_over:
                self._start(name, role)

    def urls(self) -> dict[str, str]:
        return {
            member.process.name: f"http://127.0.0.1:{member.port}"
            for member in self.members
            if member.port and not member.retired
            if (found := member.process.find()) and listens_on(found, member.port)
        }

    def worker_cpu_seconds(self) -> dict[int, float]:
        """By process id, of the workers that have finished starting and still take calls."""
        used = {}
        for member in self.members:
            at_work = member.is_worker and not member.retired
            if at_work and member.process.health_file.exists() and (found := member.process.find()):
                with suppress(psutil.NoSuchProcess):
                    used[found.pid] = sum(found.cpu_times()[:2])
        return used

    def _stop_retired(self, in_order: bool) -> None:
        dispatching = any(member.process.name == "dispatcher" for member in self.members)
        for member in self.members:
            if not member.retired or (in_order and member.is_worker and dispatching):
                continue
            if member.kill_at is None:
                grace = WORKER_GRACE_SECONDS if member.is_worker else GRACE_SECONDS
                member.kill_at = time.monotonic() + grace
                member.process.send(signal.SIGTERM)
            elif time.monotonic() > member.kill_at:
                member.process.kill()

    def _start(self, name: str, role: Role) -> None:
        process = Process(self._home, name, self._home.run / f"{name}.{time.time_ns()}.pid")
        port = choose_port(self._home, name) if role.needs_port else 0
        blanks = {"{port}": str(port), "{health_file}": str(process.health_file)}
        command = [blanks.get(argument, argument) for argument in role.command]
        try:
            self.members.append(Member(process, role, process.start(command, role.variables), port))
            self.backoffs[name].error = None
        except StackError as error:
            process.pid_file.unlink()
            self.backoffs[name].fail(error)
