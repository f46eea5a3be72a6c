"""What the worker and the dispatcher both do before their work."""

import argparse
import logging
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import structlog
from structlog.typing import EventDict

from tiebreak.models.database import Database
from tiebreak.review.errors import ServiceError, TiebreakError
from tiebreak.settings import Environment, read_environment

log = structlog.get_logger()

_OPEN_FILES = 10_240
_SHORTEST_SECRET = 8


def argument_parser(name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"tiebreak {name}")
    parser.add_argument("--health-file", type=Path)
    return parser


@contextmanager
def service() -> Iterator[tuple[Environment, Database]]:
    """Set up logging and the database, and turn a mistake in the set-up into one line."""
    environment = read_environment()
    _configure_logging(environment)
    _raise_file_limit()
    try:
        database = Database(environment.server_urls()[0], check_connections=False)
        _wait_for(database)
        database.check_schema()
        yield environment, database
    except TiebreakError as error:
        sys.exit(str(error))


def _wait_for(database: Database) -> None:
    while True:
        try:
            return database.connect().close()
        except ServiceError as error:
            log.warning("waiting for Postgres", cause=str(error))
            time.sleep(1)


def _raise_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else hard
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _configure_logging(environment: Environment) -> None:
    """JSON lines on standard error, from our code and the libraries' alike."""
    keys = [known.api_key or "" for known in environment.credentials.values()]
    secrets = [key for key in keys if len(key) >= _SHORTEST_SECRET]
    as_json = structlog.processors.JSONRenderer()

    def render(logger: object, method: str, event: EventDict) -> str:
        line = str(as_json(logger, method, event))
        for secret in secrets:
            line = line.replace(secret, "[key]")
        return line

    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.stdlib.add_log_level,
                structlog.processors.TimeStamper("iso"),
                structlog.processors.format_exc_info,
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                render,
            ]
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)
    logging.getLogger("tiebreak").setLevel(logging.INFO)
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("tiebreak"),
        wrapper_class=structlog.stdlib.BoundLogger,
        cache_logger_on_first_use=True,
    )
