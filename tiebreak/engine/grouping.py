"""Grouped commits: many greenlets' small writes in one round trip."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

import gevent
import structlog
from gevent.event import AsyncResult

from tiebreak.review.errors import ServiceError

Entry = TypeVar("Entry")
Result = TypeVar("Result")

log = structlog.get_logger()

# A lone entry goes at once. The busier the last group, the longer the next one gathers.
_GATHER_SECONDS_AN_ENTRY = 0.01
_LONGEST_GATHER = 0.1
_OUTAGE_RETRY_SECONDS = 0.5


class Grouper(Generic[Entry, Result]):
    """Hands one job's waiting entries to `handle`, which must be safe to repeat."""

    def __init__(self, handle: Callable[[str, list[Entry]], list[Result]]) -> None:
        self._handle = handle
        self._waiting: dict[str, list[tuple[Entry, AsyncResult[Result]]]] = {}

    def submit(self, job: str, entry: Entry) -> Result:
        """Returns once the entry's group is committed, however long Postgres is away."""
        if job not in self._waiting:
            self._waiting[job] = []
            gevent.spawn(self._drain, job)
        promise: AsyncResult[Result] = AsyncResult()
        self._waiting[job].append((entry, promise))
        result: Result = promise.get()
        return result

    def _drain(self, job: str) -> None:
        while group := self._waiting[job]:
            self._waiting[job] = []
            self._settle(job, group)
            gevent.sleep(min(_LONGEST_GATHER, _GATHER_SECONDS_AN_ENTRY * (len(group) - 1)))
        del self._waiting[job]

    def _settle(self, job: str, group: list[tuple[Entry, AsyncResult[Result]]]) -> None:
        try:
            results = self._outlast_outage(job, [entry for entry, _ in group])
        except Exception as error:
            if len(group) == 1:
                group[0][1].set_exception(error)
                return
            # One bad entry must not take the others with it.
            for member in group:
                self._settle(job, [member])
        else:
            for (_, promise), result in zip(group, results, strict=True):
                promise.set(result)

    def _outlast_outage(self, job: str, entries: list[Entry]) -> list[Result]:
        reported = False
        while True:
            try:
                return self._handle(job, entries)
            except ServiceError as error:
                if not reported:
                    log.warning("waiting for Postgres", job=job, cause=str(error))
                reported = True
                gevent.sleep(_OUTAGE_RETRY_SECONDS)
