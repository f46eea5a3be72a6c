"""Reaching Postgres and the workers: the user's own servers, or the local stack."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import cast

from tiebreak.models import SCHEMA_VERSION, jobs, liveness
from tiebreak.models.database import Database
from tiebreak.review.errors import InputError, ServiceError
from tiebreak.review.settings import JobSettings, Provider
from tiebreak.settings import PROVIDERS, Environment, provider_variables, required_variable
from tiebreak.stack.blueprint import Blueprint
from tiebreak.stack.errors import StackError
from tiebreak.stack.local import Addresses, Hold, Level, LocalStack

_WEBHOOK_VARIABLES = ("TIEBREAK_WEBHOOK_URL", "TIEBREAK_WEBHOOK_SECRET")


def open_services(environment: Environment) -> "OwnServers | LocalServices":
    if environment.redis_url and not environment.database_url:
        raise InputError("TIEBREAK_REDIS_URL is set, so set TIEBREAK_DATABASE_URL too, or neither.")
    if environment.database_url:
        return OwnServers(environment.database_url, environment.redis_url)
    return LocalServices(environment)


class OwnServers:
    """A deployment. Nothing is started, and only its workers have keys."""

    def __init__(self, database_url: str, redis_url: str | None) -> None:
        self.database_url = database_url
        self._database = Database(database_url)
        self._redis_url = redis_url
        self._checked = False

    def database(self) -> Database:
        if not self._checked:
            self._database.check_schema()
            self._checked = True
        return self._database

    def keys(self) -> set[Provider]:
        """The providers that every live worker can call."""
        processes = liveness.live_processes(self.database())
        known = [set(process.providers) for process in processes if process.kind == "worker"]
        return cast("set[Provider]", set.intersection(*known) if known else set())

    def prepare(self, settings: JobSettings, job: str | None = None) -> None:
        """Make sure that a job with these settings can run."""
        processes = liveness.live_processes(self.database())
        self._ping_redis()
        kind = "dispatcher" if settings.batch else "worker"
        callers = [process for process in processes if process.kind == kind]
        for provider in sorted(settings.providers) if settings.mode == "live" else ():
            if any(provider not in caller.providers for caller in callers):
                variable = required_variable(provider)
                raise InputError(f"A {kind} lacks {variable}. Set it there and restart the {kind}.")

    def require_keys(self, settings: JobSettings) -> None:
        """Only the workers need them, and `prepare` asks those."""

    def keep_working(self, settings: JobSettings) -> None:
        """A deployment's processes are its operator's to start."""

    def close(self) -> None:
        self._database.close()

    def _ping_redis(self) -> None:
        if not self._redis_url:
            return
        import redis

        try:
            with redis.Redis.from_url(self._redis_url, socket_timeout=5) as client:
                client.ping()
        except ValueError:
            raise InputError("TIEBREAK_REDIS_URL should look like redis://HOST:6379/0") from None
        except redis.RedisError as error:
            raise ServiceError(f"Redis is not available: {error}") from None


class LocalServices:
    """The local stack, started when needed and held until `close`."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._stack = LocalStack(environment.home, environment.variables, _blueprint())
        self.database_url = self._stack.servers.database_url
        self._database = Database(self.database_url)
        self._holds: dict[Level, Hold] = {}
        self._lock = threading.Lock()

    def database(self) -> Database:
        self._hold("database")
        return self._database

    def keys(self) -> set[Provider]:
        return cast("set[Provider]", set(self._environment.credentials))

    def prepare(self, settings: JobSettings, job: str | None = None) -> None:
        """Make sure that a job with these settings can run, on this environment's keys."""
        self.require_keys(settings)
        if settings.mode == "live":
            self._hand_over(sorted(settings.providers), job)
        self._hold("work")

    def keep_working(self, settings: JobSettings) -> None:
        """For a command that waits on a running job."""
        if hold := self._holds.get("work"):
            with _stack_errors():
                hold.check()
            return
        if not liveness.live_processes(self.database()):
            self.require_keys(settings)
        self._hold("work")

    def up(self) -> Addresses:
        self._hand_over([name for name in PROVIDERS if name in self._environment.credentials], None)
        with _stack_errors():
            if self._stack.stale(_WEBHOOK_VARIABLES):
                self._stack.refresh(_WEBHOOK_VARIABLES)
            return self._stack.up()

    def down(self, on_wait: Callable[[int], None]) -> bool:
        self.close()
        with _stack_errors():
            return self._stack.down(on_wait)

    def close(self) -> None:
        self._database.close()
        while self._holds:
            self._holds.popitem()[1].release()

    def _hold(self, level: Level) -> None:
        with self._lock, _stack_errors():
            if any(hold.is_valid for name, hold in self._holds.items() if name in (level, "work")):
                return
            if ended := self._holds.pop(level, None):
                ended.release()
            self._holds[level] = self._stack.acquire(level)

    def require_keys(self, settings: JobSettings) -> None:
        if settings.mode == "live" and (missing := sorted(settings.providers - self.keys())):
            variables = " and ".join(map(required_variable, missing))
            raise InputError(f"Set {variables}, or add --simulate to try this without a key.")

    def _hand_over(self, providers: Sequence[str], job: str | None) -> None:
        """Give running workers the keys and URLs that have changed since they started."""
        with _stack_errors():
            stale = {p: self._stack.stale(provider_variables(p)) for p in providers}
            if not (changed := [name for names in stale.values() for name in names]):
                return
            # Another job's text must not go to a new server, nor its bill to a new account.
            for other, settings in jobs.at_work(self.database()).items():
                used = [name for p in settings.providers for name in stale.get(p, ())]
                if used and other != job and settings.mode == "live":
                    stop = "cancel" if settings.batch else "pause"
                    raise InputError(
                        f"{' and '.join(used)} changed, and job {other} is running on the old "
                        f"value. Wait for it, or `tiebreak {stop} {other}`, and try again."
                    )
            self._stack.refresh(changed)


@contextmanager
def _stack_errors() -> Iterator[None]:
    try:
        yield
    except StackError as error:
        raise ServiceError(str(error)) from None


def _blueprint() -> Blueprint:
    # -P keeps the working directory off the import path.
    module = [sys.executable, "-P", "-m"]
    return Blueprint(
        schema_version=SCHEMA_VERSION,
        migrate=[*module, "tiebreak.migrations"],
        dispatcher=[*module, "tiebreak.workers.dispatcher"],
        worker=[*module, "tiebreak.workers.worker", "--health-file", "{health_file}"],
        job_is_running=jobs.NEEDS_WORKERS,
        extras={
            name: [*module, "tiebreak", name, "--port", "{port}"] for name in ("flower", "serve")
        },
    )
