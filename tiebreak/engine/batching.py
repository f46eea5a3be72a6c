"""Sending a job's calls as provider batches, at half price, and bringing the results back."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import islice

import structlog

from tiebreak.engine import policy
from tiebreak.engine.advancing import advance
from tiebreak.engine.catalog import JobSpec, job_spec
from tiebreak.engine.routes import Routes
from tiebreak.models import batches, claims, jobs, outcomes
from tiebreak.models.batches import Batch
from tiebreak.models.claims import Claim
from tiebreak.models.database import Database, new_token
from tiebreak.providers.batches import Batches, BatchReadError
from tiebreak.review.calls import Failure, FailureKind, Response

log = structlog.get_logger()

# Well under the provider's 100,000 requests and 256 MB, since a batch is built in memory.
_MOST_CALLS = 10_000
_MOST_BYTES = 64_000_000
_PROMPT_BYTES = 6_000
_RESULTS_A_COMMIT = 500
_LONGEST_POLL_SECONDS = 60
# How long a batch may take to show in the provider's list, and how far its clock may be off.
_LISTING_SECONDS = 25
_MISSES_BEFORE_PAUSING = 5
_CLOCK_SKEW = timedelta(minutes=5)
_MISSING = (
    "The provider cannot find batch {batch.provider_id}. If the key has changed, put the old one "
    "back. Then `tiebreak resume {batch.job}`: a batch that is still missing is bought again."
)


@dataclass(slots=True)
class _Watch:
    since: float = field(default_factory=time.monotonic)
    next_poll: float = 0
    cancelled: bool = False
    is_unwanted: bool = False
    misses: int = 0
    # How often the job had been resumed when this batch paused it.
    paused_at: int | None = None


class Batcher:
    def __init__(self, database: Database, routes: Routes[Batches], owner: int) -> None:
        self._database = database
        self._routes = routes
        self._owner = owner
        self._watches: dict[int, _Watch] = {}

    def send(self, job: str) -> None:
        """Put the job's queued calls, or as many as fit, into a new batch."""
        spec = job_spec(self._database, job)
        overhead = _PROMPT_BYTES + len(spec.settings.model_dump_json())
        queued = batches.queued_calls(
            self._database, job, most=_MOST_CALLS, most_bytes=_MOST_BYTES, overhead=overhead
        )
        if not queued:
            return
        provider = self._routes.client(spec.settings.mode)
        batch = batches.intend(self._database, job, spec.settings.mode, self._owner)
        tokens = {call: new_token() for call in queued}
        running = claims.claim(self._database, job, tokens, replayed=spec.replayed, batch=batch)
        ours = [claim for claim in running.values() if claim.token == tokens[claim.call]]
        if ours:
            created = provider.create({_label(c): policy.request_for(spec, c) for c in ours})
            if isinstance(created, str):
                batches.confirm(self._database, batch, created)
                log.info("created a batch", job=job, batch=created, calls=len(ours))
                return
            if created.kind.may_be_billed:
                return  # The batch may exist. `watch` looks for it.
            self._record(spec, [(claim, Response(failure=created)) for claim in ours])
        batches.close(self._database, batch)

    def watch(self, *, take_over: bool) -> None:
        """Look in on each open batch, less often the longer it has run."""
        owned = batches.owned(self._database, self._owner, take_over=take_over)
        self._watches = {batch.id: self._watches.get(batch.id) or _Watch() for batch in owned}
        for batch in owned:
            watch, now = self._watches[batch.id], time.monotonic()
            if now >= watch.next_poll or batch.unwanted != watch.is_unwanted:
                watch.is_unwanted = batch.unwanted
                watch.next_poll = now + min(_LONGEST_POLL_SECONDS, (now - watch.since) / 10)
                try:
                    if batch.provider_id:
                        self._follow(batch, batch.provider_id, watch)
                    else:
                        self._find(batch, watch)
                except BatchReadError as error:
                    self._out_of_reach(batch, watch, error.failure)

    def _follow(self, batch: Batch, provider_id: str, watch: _Watch) -> None:
        provider = self._routes.client(batch.mode)
        if batch.unwanted and not watch.cancelled:
            failure = provider.cancel(provider_id)
            watch.cancelled = not failure or failure.kind is FailureKind.REJECTED
        state = provider.retrieve(provider_id)
        if isinstance(state, Failure):
            self._out_of_reach(batch, watch, state)
        elif state.ended:
            if batch.job:
                self._collect(job_spec(self._database, batch.job), provider.results(provider_id))
            self._close(batch, Failure(FailureKind.BROKEN, "its batch held no result for it"))

    def _find(self, batch: Batch, watch: _Watch) -> None:
        """Find a batch whose id was never stored.

        Another program's batch may look the same, so a candidate is taken only once it has ended
        and its results carry our labels. Nothing is sent again while a candidate is running.
        """
        provider = self._routes.client(batch.mode)
        members = batches.members(self._database, batch)
        if not members:
            batches.close(self._database, batch.id)
            return
        listed = provider.created_since(batch.created_at - _CLOCK_SKEW)
        if isinstance(listed, Failure):
            # Nothing can be known while the provider is away, and a guess could bill twice.
            self._out_of_reach(batch, watch, listed)
            return
        known = batches.known(self._database, [state.id for state in listed])
        candidates = [s for s in listed if s.size == len(members) and s.id not in known]
        running = claims.running(self._database, members, replayed=False)
        labels = {_label(claim)[:-1] for claim in running.values()}
        for state in candidates:
            first = islice(provider.results(state.id), 1) if state.ended else ()
            if any(label[:-1] in labels for label, _ in first):
                batches.confirm(self._database, batch.id, state.id)
                watch.next_poll = 0
                return
        if time.monotonic() - watch.since > _LISTING_SECONDS and all(s.ended for s in candidates):
            self._close(batch, Failure(FailureKind.UNAVAILABLE, "its batch was never created"))

    def _out_of_reach(self, batch: Batch, watch: _Watch, failure: Failure) -> None:
        """A live batch is paid for, so only the user may give it up."""
        log.warning("a batch is out of reach", job=batch.job, batch=batch.id, kind=failure.kind)
        if failure.kind is FailureKind.BAD_KEY and batch.job:
            jobs.pause(self._database, batch.job, policy.pause_reason(batch.job, "batch", failure))
        if failure.kind is not FailureKind.EXPIRED:
            return
        watch.misses += 1
        was_resumed = watch.paused_at is not None and batch.resumes > watch.paused_at
        if batch.mode != "live" or batch.unwanted or was_resumed:
            self._close(batch, Failure(FailureKind.BROKEN, "its batch no longer exists"))
        elif batch.job and watch.misses >= _MISSES_BEFORE_PAUSING:
            watch.paused_at = batch.resumes
            jobs.pause(self._database, batch.job, _MISSING.format(batch=batch))

    def _collect(self, spec: JobSpec, results: Iterable[tuple[str, Response]]) -> None:
        results = iter(results)
        while chunk := [(_read_label(x), r) for x, r in islice(results, _RESULTS_A_COMMIT)]:
            calls = [call for (call, _, _), _ in chunk]
            running = claims.running(self._database, calls, replayed=spec.replayed)
            answered = [
                (replace(claim, plain=bool(plain)), response)
                for (call, token, plain), response in chunk
                if (claim := running.get(call)) and claim.token == token
            ]
            self._record(spec, answered)

    def _close(self, batch: Batch, failure: Failure) -> None:
        """Close a batch, giving `failure` to any of its calls that has had no result."""
        if batch.job and (members := batches.members(self._database, batch)):
            spec = job_spec(self._database, batch.job)
            left = claims.running(self._database, members, replayed=spec.replayed)
            self._record(spec, [(claim, Response(failure=failure)) for claim in left.values()])
        batches.close(self._database, batch.id)

    def _record(self, spec: JobSpec, answered: list[tuple[Claim, Response]]) -> None:
        for start in range(0, len(answered), _RESULTS_A_COMMIT):
            chunk = answered[start : start + _RESULTS_A_COMMIT]
            outcomes.record(self._database, spec.id, [policy.judge(spec, *pair) for pair in chunk])
            advance(self._database, spec.id, list({claim.position for claim, _ in chunk}))


def _label(claim: Claim) -> str:
    # The job may stop asking for justifications while the batch runs.
    return f"{claim.call}-{claim.token}-{claim.plain:d}"


def _read_label(label: str) -> tuple[int, ...]:
    return tuple(map(int, label.split("-")))
