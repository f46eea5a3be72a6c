"""A process's sign of life, which also renews every lease it holds."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import structlog

from tiebreak.models import liveness
from tiebreak.models.database import Database, new_token
from tiebreak.review.errors import ServiceError

log = structlog.get_logger()

_INTERVAL_SECONDS = 4
_OUTAGE_INTERVAL_SECONDS = 1


class Heartbeat:
    def __init__(self, url: str, process: liveness.Process, health_file: Path | None) -> None:
        self.owner = new_token()
        # Its own connection, so that it never waits behind the work.
        self._database = Database(url, check_connections=False)
        self._process = process
        self._health_file = health_file
        self._held: dict[int, int] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def drain(self) -> None:
        """Offer no more slots, while still renewing the calls in flight."""
        self._process = replace(self._process, slots=0)

    @property
    def is_draining(self) -> bool:
        return not self._process.slots

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()
        with suppress(ServiceError):
            liveness.sign_off(self._database, self.owner)

    @contextmanager
    def holding(self, call: int) -> Iterator[int]:
        """A new token for the call, whose lease is renewed until the block ends."""
        token = new_token()
        self._held[token] = call
        try:
            yield token
        finally:
            del self._held[token]

    def _run(self) -> None:
        interval = 0
        while not self._stopping.wait(interval):
            try:
                liveness.heartbeat(self._database, self.owner, self._process, dict(self._held))
                if self._health_file:
                    self._health_file.touch()
                interval = _INTERVAL_SECONDS
            except Exception as error:
                if interval != _OUTAGE_INTERVAL_SECONDS:
                    log.warning("the heartbeat failed", cause=str(error))
                interval = _OUTAGE_INTERVAL_SECONDS
