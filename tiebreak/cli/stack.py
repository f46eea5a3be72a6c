"""up, down and db: the local stack."""

from typing import TYPE_CHECKING
from urllib.parse import urlencode

import typer

from tiebreak.cli.processes import FLOWER_USER
from tiebreak.cli.starting import open_client
from tiebreak.cli.terminal import show, tell
from tiebreak.reports.wording import count
from tiebreak.review.errors import InputError

if TYPE_CHECKING:
    from tiebreak.client import Client
    from tiebreak.services import LocalServices


def register(app: typer.Typer) -> None:
    for command in (up, down, db):
        app.command()(command)


def up() -> None:
    """Start the local stack, with the results page and Flower, until `down`."""
    with open_client() as client:
        started = _local(client).up()
    show(
        f"Results  {started.urls['serve']}/login?{urlencode({'token': started.token})}",
        f"Flower   {started.urls['flower']}  (user {FLOWER_USER}, password {started.token})",
        f"Logs     {started.logs}",
    )
    tell("Stop it with `tiebreak down`.")


def down() -> None:
    """Stop the local stack. Jobs and verdicts are kept."""

    def on_wait(workers: int) -> None:
        tell(f"Waiting for {count(workers, 'worker')} to stop. Calls in flight finish first.")

    with open_client() as client:
        stopped = _local(client).down(on_wait)
    tell("Stopped the local stack." if stopped else "The local stack is not running.")


def db() -> None:
    """Print the database's URL: psql "$(tiebreak db)"."""
    with open_client() as client:
        client.services.database()
        show(client.services.database_url)


def _local(client: "Client") -> "LocalServices":
    from tiebreak.services import LocalServices

    if not isinstance(client.services, LocalServices):
        raise InputError(
            "TIEBREAK_DATABASE_URL names servers of your own, which Tiebreak neither starts nor "
            "stops. Unset it and TIEBREAK_REDIS_URL to use the local stack."
        )
    return client.services
