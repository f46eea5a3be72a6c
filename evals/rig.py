"""Real servers, workers and dispatchers that a test or a benchmark can start, stop and kill."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self, TypeVar

from tiebreak.client import Client
from tiebreak.migrations import migrate
from tiebreak.models import liveness
from tiebreak.models.database import Database
from tiebreak.settings import PROVIDERS, read_environment
from tiebreak.stack.servers import Servers

Found = TypeVar("Found")
Child = subprocess.Popen[bytes]

_IGNORED = ("TIEBREAK_", "CELERY_", "PG", *(f"{provider.upper()}_" for provider in PROVIDERS))


def clean_variables() -> dict[str, str]:
    """This process's environment, less every setting that could reach a real provider or server."""
    variables = read_environment().variables
    return {name: value for name, value in variables.items() if not name.startswith(_IGNORED)}


def eventually(find: Callable[[], Found], seconds: float = 60) -> Found:
    """The first result that is true."""
    deadline = time.monotonic() + seconds
    while not (found := find()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"It did not happen within {seconds:g} s.")
        time.sleep(0.03)
    return found


class Rig:
    def __init__(self, home: Path, provider_variables: Mapping[str, str]) -> None:
        self.servers = Servers(home, clean_variables())
        self.log = home / "processes.log"
        # A client's environment, which holds no keys.
        self.variables = clean_variables() | {
            "TIEBREAK_DATABASE_URL": self.servers.database_url,
            "TIEBREAK_REDIS_URL": self.servers.redis_url,
        }
        self.database = Database(self.servers.database_url)
        self.client = Client(read_environment(self.variables))
        self._provider_variables = provider_variables
        self._children: dict[Child, str] = {}

    def __enter__(self) -> Self:
        self.servers.postgres.start()
        self.servers.redis.start()
        migrate(self.database)
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._children:
            self.kill(child)
        self.client.close()
        self.database.close()
        self.servers.redis.kill()
        self.servers.postgres.stop()

    def worker(self, concurrency: int = 200, **variables: str) -> Child:
        return self._start(["worker", "--concurrency", str(concurrency)], variables)

    def dispatcher(self, **variables: str) -> Child:
        return self._start(["dispatcher"], variables)

    def running(self, kind: str) -> list[Child]:
        """The live workers, or dispatchers."""
        return [
            child for child, its in self._children.items() if its == kind and child.poll() is None
        ]

    def wait_for_slots(self, slots: int) -> None:
        eventually(lambda: sum(p.slots for p in liveness.live_processes(self.database)) >= slots)

    def kill(self, child: Child) -> None:
        child.send_signal(signal.SIGKILL)
        child.wait()

    def _start(self, arguments: list[str], variables: Mapping[str, str]) -> Child:
        with self.log.open("ab") as log:
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", f"tiebreak.workers.{arguments[0]}", *arguments[1:]],
                env={**self.variables, **self._provider_variables, **variables},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._children[child] = arguments[0]
        return child
