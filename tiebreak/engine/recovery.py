"""Picking up what a fault dropped: dead workers' calls, lost messages and missing callbacks."""

import time
from datetime import datetime, timedelta

import structlog

from tiebreak.engine import policy
from tiebreak.engine.catalog import job_spec
from tiebreak.engine.queue import Queue
from tiebreak.models import claims, liveness, outcomes
from tiebreak.models.database import Database
from tiebreak.models.fragments import LEASE_SECONDS
from tiebreak.models.scheduling import RunningJob
from tiebreak.review.calls import Failure, FailureKind, Response

log = structlog.get_logger()

# How far messages may fall out of order, or sit unclaimed beside an empty queue, and not be lost.
_SLACK = timedelta(seconds=5)
_LOST = Response(failure=Failure(FailureKind.LOST, "the worker died with this call in flight"))


class Contact:
    """Whether Postgres has been in reach for a whole lease.

    Until then an expired lease proves nothing: its worker was cut off too, and may hold a reply.
    """

    def __init__(self) -> None:
        self._since = self._last = time.monotonic()
        self._server_start: datetime | None = None

    def lost(self) -> None:
        self._since = time.monotonic()

    def made(self, server_start: datetime) -> None:
        now = time.monotonic()
        if server_start != self._server_start or now - self._last > LEASE_SECONDS / 2:
            self._since = now
        self._server_start, self._last = server_start, now

    @property
    def is_steady(self) -> bool:
        return self._last - self._since > LEASE_SECONDS


class Recovery:
    def __init__(self, database: Database, queue: Queue, contact: Contact) -> None:
        self._database = database
        self._queue = queue
        self._contact = contact
        self._newest_taken: datetime | None = None
        self._last_claim: datetime | None = None
        self._idle_since: dict[str, dict[tuple[int, int], datetime]] = {}

    def sweep(self, jobs: list[RunningJob]) -> None:
        delivery = liveness.delivery(self._database)
        self._contact.made(delivery.server_start)
        if self._contact.is_steady:
            self._expire_leases()

        lost_before = self._lost_before(delivery)
        self._idle_since = {job.id: self._idle_since.get(job.id, {}) for job in jobs}
        for job in jobs:
            if lost_before and not job_spec(self._database, job.id).settings.batch:
                self._resend(job.id, lost_before)
            if lost_before and job.open:
                self._nudge(job.id, delivery.now, lost_before)

    def _expire_leases(self) -> None:
        for job, tokens in liveness.expired_leases(self._database).items():
            spec = job_spec(self._database, job)
            running = claims.running(self._database, list(tokens), replayed=spec.replayed)
            abandoned = [claim for claim in running.values() if claim.token == tokens[claim.call]]
            outcomes.record(self._database, job, [policy.judge(spec, c, _LOST) for c in abandoned])
            for claim in abandoned:
                log.warning("a lease expired", job=job, item=claim.position, call=claim.call)

    def _lost_before(self, delivery: liveness.Delivery) -> datetime | None:
        """A message sent before this time, and still unclaimed, is lost rather than in line."""
        self._newest_taken = _latest(self._newest_taken, delivery.newest_taken)
        self._last_claim = _latest(self._last_claim, delivery.last_claim)
        backlog = self._queue.backlog()
        if backlog is None:
            return None
        # Workers that are still claiming may have prefetched what left the queue.
        if backlog == 0 and (not self._last_claim or self._last_claim < delivery.now - _SLACK):
            return delivery.now - _SLACK
        return self._newest_taken and self._newest_taken - _SLACK

    def _resend(self, job: str, lost_before: datetime) -> None:
        if dispatches := liveness.resend(self._database, job, lost_before):
            log.warning("sending lost messages again", job=job, calls=len(dispatches))
            self._queue.send_calls(job, dispatches)

    def _nudge(self, job: str, now: datetime, lost_before: datetime) -> None:
        known = self._idle_since[job]
        idle = {item: known.get(item, now) for item in liveness.idle_items(self._database, job)}
        if stalled := [item for item, since in idle.items() if since < lost_before]:
            log.warning("comparing items whose callback never came", job=job, items=len(stalled))
            self._queue.send_comparisons(job, [position for position, _ in stalled])
        self._idle_since[job] = idle | dict.fromkeys(stalled, now)


def _latest(*times: datetime | None) -> datetime | None:
    return max(filter(None, times), default=None)
