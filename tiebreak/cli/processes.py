"""One process each, for deployments."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from tiebreak.cli.terminal import tell

FLOWER_USER = "tiebreak"

_LOOPBACK = "127.0.0.1"
HealthFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Touched for as long as the process is well.")
]
Host = Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="The port to listen on.")]


def register(app: typer.Typer) -> None:
    for command in (migrate, worker, dispatcher, serve, flower):
        app.command()(command)


def migrate() -> None:
    """Create or update the database's tables."""
    from tiebreak import migrations
    from tiebreak.models.database import Database
    from tiebreak.services import open_services
    from tiebreak.settings import read_environment

    environment = read_environment()
    if environment.database_url:
        with closing(Database(environment.database_url)) as database:
            migrations.migrate(database)
    else:
        with closing(open_services(environment)) as local:
            migrations.migrate(local.database())
    tell("The database is up to date.")


def worker(
    concurrency: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most calls in flight (1,000).")
    ] = None,
    health_file: HealthFile = None,
) -> None:
    """Run a worker, which makes the model calls."""
    _become("worker", {"--concurrency": concurrency, "--health-file": health_file})


def dispatcher(health_file: HealthFile = None) -> None:
    """Run a dispatcher, which feeds the queue and recovers lost work."""
    _become("dispatcher", {"--health-file": health_file})


def serve(host: Host = _LOOPBACK, port: Port = 8000) -> None:
    """Run the HTTP API and the results page."""
    from tiebreak.web import server

    server.serve(host, port)


def flower(host: Host = _LOOPBACK, port: Port = 5555) -> None:
    """Run Flower, read-only. The user is tiebreak, the password TIEBREAK_API_TOKEN."""
    from tiebreak.cli.flower import run_flower

    run_flower(host, port, FLOWER_USER)


def _become(module: str, options: dict[str, object]) -> None:
    """A fresh interpreter, since gevent must patch before anything else is imported."""
    from tiebreak.settings import read_environment

    read_environment().server_urls()
    arguments = [f"{flag}={value}" for flag, value in options.items() if value is not None]
    os.execv(sys.executable, [sys.executable, "-P", "-m", f"tiebreak.workers.{module}", *arguments])
