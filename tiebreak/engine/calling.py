"""One agent call in a worker: admit, call, record."""

import time
from collections import defaultdict
from dataclasses import dataclass

import gevent
import structlog

from tiebreak.engine import policy
from tiebreak.engine.catalog import JobSpec, job_spec
from tiebreak.engine.grouping import Grouper
from tiebreak.engine.heartbeat import Heartbeat
from tiebreak.engine.limiter import Limiter, Ticket
from tiebreak.engine.routes import Routes
from tiebreak.engine.streaks import health_of
from tiebreak.models import claims, outcomes
from tiebreak.models.claims import Claim
from tiebreak.models.database import Database
from tiebreak.models.outcomes import Outcome
from tiebreak.providers.gateway import Gateway
from tiebreak.review.calls import Failure, FailureKind, Request, Response
from tiebreak.review.errors import NotFoundError

log = structlog.get_logger()


class DuplicateError(Exception):
    """Another delivery of this call is running."""


class LeavingError(Exception):
    """This worker is shutting down, perhaps because its keys or URLs are out of date."""


@dataclass(slots=True)
class _Admission:
    spec: JobSpec
    claim: Claim
    request: Request
    ticket: Ticket
    response: Response | None = None


class Caller:
    def __init__(
        self, database: Database, limiter: Limiter, routes: Routes[Gateway], heartbeat: Heartbeat
    ) -> None:
        self._database = database
        self._limiter = limiter
        self._routes = routes
        self._heartbeat = heartbeat
        self._admissions = Grouper(self._admit)
        self._records = Grouper(self._record)

    def run(self, job: str, call: int) -> str:
        """Make one attempt if the call may go now, and say what became of it."""
        if self._heartbeat.is_draining:
            raise LeavingError
        with self._heartbeat.holding(call) as token:
            admission = self._admissions.submit(job, (call, token))
            if admission is None:
                return "skipped"
            if isinstance(admission, Claim):
                raise DuplicateError
            if admission.ticket.granted:
                outcome = self._attempt(admission)
            else:
                outcome = policy.deferred(admission.claim, admission.ticket.wait)
            self._records.submit(job, (admission, outcome))
        return outcome.state

    def _admit(self, job: str, asked: list[tuple[int, int]]) -> list[_Admission | Claim | None]:
        """For each call: our admission, someone else's claim, or nothing if it is not to run."""
        try:
            spec = job_spec(self._database, job)
        except NotFoundError:
            return [None] * len(asked)
        tokens = dict(asked)
        running = claims.claim(self._database, job, tokens, replayed=spec.replayed)

        by_model: dict[str, list[tuple[Claim, Request]]] = defaultdict(list)
        for call, claim in running.items():
            if claim.token == tokens[call]:
                request = policy.request_for(spec, claim)
                by_model[request.model].append((claim, request))
        admitted = {}
        for model, ours in by_model.items():
            tickets = self._limiter.take(spec, model, [request for _, request in ours])
            for (claim, request), ticket in zip(ours, tickets, strict=True):
                admitted[claim.token] = _Admission(spec, claim, request, ticket)
        return [admitted.get(token) or running.get(call) for call, token in asked]

    def _attempt(self, admission: _Admission) -> Outcome:
        spec, claim, request = admission.spec, admission.claim, admission.request
        gateway = self._routes.client(spec.settings.mode)
        if admission.ticket.wait:
            gevent.sleep(admission.ticket.wait)

        health = health_of(claim)
        if not health.is_open:
            return policy.held_back(claim)
        places, started = health.start(claim), time.monotonic()
        admission.response = _call_within_deadline(gateway, request)
        outcome = policy.conclude(spec, claim, request, admission.response, places)
        assert outcome.attempt
        outcome.attempt.latency_ms = round((time.monotonic() - started) * 1000)
        if outcome.state != "done":
            # Not the message: a provider may quote the user's text in it.
            ids = {"job": claim.job, "item": claim.position, "call": claim.call}
            log.info("an attempt failed", **ids, kind=outcome.attempt.outcome, next=outcome.state)
        return outcome

    def _record(self, job: str, entries: list[tuple[_Admission, Outcome]]) -> list[None]:
        by_model: dict[str, list[tuple[Ticket, Response, int]]] = defaultdict(list)
        outcomes.record(self._database, job, [outcome for _, outcome in entries])
        for admission, _ in entries:
            if admission.response:
                throttles = admission.claim.failures.get(FailureKind.THROTTLED, 0)
                result = (admission.ticket, admission.response, throttles)
                by_model[admission.request.model].append(result)
        for model, results in by_model.items():
            self._limiter.report(entries[0][0].spec, model, results)
        return [None] * len(entries)


def _call_within_deadline(gateway: Gateway, request: Request) -> Response:
    # An HTTP time-out counts silence only, so a server that trickles would never trip it.
    with gevent.Timeout(request.timeout, False):
        return gateway.call(request)
    return Response(failure=Failure(FailureKind.TIMEOUT, f"no reply within {request.timeout:g} s"))
