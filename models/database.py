"""Connections to Postgres, and the one way that a job's work is changed."""

import random
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, cast

import orjson
import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import namedtuple_row
from psycopg.sql import SQL, Identifier
from psycopg.types.json import set_json_loads
from sqlalchemy import Connection, Executable, Row, create_engine
from sqlalchemy.exc import DBAPIError

from tiebreak.models import SCHEMA_VERSION
from tiebreak.review.errors import InputError, ServiceError

_CONNECTION_DEFAULTS = {
    "application_name": "tiebreak",
    "client_encoding": "utf8",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 3,
    "keepalives_count": 3,
    "tcp_user_timeout": 20_000,
}
# The work's statements touch a few rows by key, in tables whose statistics are always behind.
_BY_KEY = """
SET LOCAL jit = off; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;
SET LOCAL enable_mergejoin = off; SET LOCAL enable_hashjoin = off"""
_LOCK = "SELECT FROM jobs WHERE id = %(job)s FOR NO KEY UPDATE"
_tokens = random.SystemRandom()


def new_token() -> int:
    return _tokens.getrandbits(63)


def as_json(value: Any) -> str:
    return orjson.dumps(value, default=str).decode()


class Database:
    def __init__(self, url: str, *, check_connections: bool = True) -> None:
        """Callers that retry anyway save a round trip by not checking connections."""
        try:
            address = conninfo_to_dict(url.replace("postgresql+psycopg://", "postgresql://", 1))
        except psycopg.ProgrammingError:
            # Its message would repeat the URL, password and all.
            raise InputError(
                "TIEBREAK_DATABASE_URL should look like postgresql://USER:PASSWORD@HOST/NAME"
            ) from None
        self._address: dict[str, Any] = _CONNECTION_DEFAULTS | address
        self.engine = create_engine(
            "postgresql+psycopg://",
            creator=self.connect,
            isolation_level="AUTOCOMMIT",
            pool_size=6,
            max_overflow=6,
            pool_timeout=None,
            pool_pre_ping=check_connections,
            hide_parameters=True,
            json_serializer=as_json,
            use_native_hstore=False,
        )

    def connect(self) -> psycopg.Connection[Any]:
        """A connection of the caller's own, outside the pool."""
        with self._reporting_outages():
            connection = psycopg.connect(**self._address, autocommit=True, prepare_threshold=None)
        set_json_loads(orjson.loads, connection)
        return connection

    def close(self) -> None:
        self.engine.dispose()

    def rows(self, query: Executable) -> list[Row[Any]]:
        with self._reporting_outages(), self.engine.connect() as connection:
            result = connection.execute(query)
            return list(result) if result.returns_rows else []

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._reporting_outages(), self.engine.connect() as connection:
            connection.execution_options(isolation_level="READ COMMITTED")
            with connection.begin():
                yield connection

    def run(self, *statements: str, **values: Any) -> list[Any]:
        """Run statements as one transaction in one round trip, and return the last one's rows."""
        with self._reporting_outages(), self.engine.connect() as connection:
            driver = cast("psycopg.Connection[Any]", connection.connection.driver_connection)
            cursor = psycopg.ClientCursor(driver, row_factory=namedtuple_row)
            try:
                cursor.execute(";".join((_BY_KEY, *statements)), values)
            except BaseException:
                if driver.broken or driver.info.transaction_status:
                    connection.invalidate()
                raise
            cursor.set_result(-1)
            return cursor.fetchall() if cursor.description else []

    def change(self, job: str, *statements: str, **values: Any) -> list[Any]:
        """Like `run`, holding the job's lock.

        One lock makes a cap exact and rules out deadlocks. It is never held across a round trip,
        so a slow or frozen process cannot hold up the others.
        """
        return self.run(_LOCK, *statements, job=job, **values)

    @contextmanager
    def listening(self, channel: str) -> Iterator[Callable[[float], None]]:
        """Gives a function that sleeps for so many seconds, or until a notification comes."""

        def sleep(seconds: float) -> None:
            with self._reporting_outages():
                list(connection.notifies(timeout=seconds, stop_after=1))

        with closing(self.connect()) as connection:
            with self._reporting_outages():
                connection.execute(SQL("LISTEN {}").format(Identifier(channel)))
            yield sleep

    def check_schema(self) -> None:
        try:
            found = [row.version_num for row in self.run("SELECT * FROM alembic_version")]
        except psycopg.errors.UndefinedTable:
            found = []
        if found and found[0] > SCHEMA_VERSION:
            raise ServiceError("The database belongs to a newer Tiebreak. Upgrade this one.")
        if found != [SCHEMA_VERSION]:
            raise ServiceError("The database's tables are missing or old. Run `tiebreak migrate`.")

    @contextmanager
    def _reporting_outages(self) -> Iterator[None]:
        try:
            yield
        except (psycopg.Error, DBAPIError) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            if not isinstance(cause, psycopg.OperationalError | psycopg.InterfaceError):
                raise
            detail = str(cause).strip().partition("\n")[0]
            raise ServiceError(f"Postgres is not available: {detail}") from None
