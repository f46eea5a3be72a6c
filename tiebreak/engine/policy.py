"""What a response means for its call: done, failed, or another try, and at what charge."""

import random
from dataclasses import replace
from decimal import Decimal

from tiebreak.engine.catalog import JobSpec
from tiebreak.engine.streaks import Trouble, streak_of
from tiebreak.models.claims import Claim
from tiebreak.models.outcomes import Attempt, Outcome
from tiebreak.models.tables import TOKEN_CLASSES
from tiebreak.review.calls import Failure, Request, Response
from tiebreak.review.calls import FailureKind as Kind
from tiebreak.review.text import storable

# How many times a call may fail in each way. Each kind has its own count, so a worker's death or
# a 529 never uses up a try that an invalid reply needs. Kinds not listed end the call at once.
TRIES = {
    Kind.UNAVAILABLE: 8,
    Kind.BROKEN: 5,
    Kind.TIMEOUT: 4,
    Kind.EXPIRED: 4,
    Kind.LOST: 4,
    Kind.CUT_OFF: 3,
    Kind.INVALID: 3,
}
# A call that was in flight at this many workers' deaths is tried apart from the rest.
SUSPECT_DEATHS = 2

_BACKING_OFF = (Kind.THROTTLED, Kind.UNAVAILABLE, Kind.BROKEN, Kind.TIMEOUT)
_FIRST_BACK_OFF = 0.5
_LONGEST_BACK_OFF = 60.0
_LONGEST_RETRY_AFTER = 3600.0
_LONGEST_SPREAD = 10
_NEVER_BILLED = {
    *(Kind.THROTTLED, Kind.UNAVAILABLE, Kind.EXPIRED, Kind.TOO_LARGE),
    *(Kind.REJECTED, Kind.BAD_KEY, Kind.NO_CREDIT, Kind.BAD_MODEL),
}
_REMEDIES = {
    Kind.BAD_KEY: "Set a working key where the workers run, then `tiebreak resume {job}`.",
    Kind.NO_CREDIT: "Add credit or raise the account's limit, then `tiebreak resume {job}`.",
    Kind.BAD_MODEL: "Run the file again with another model or setting; --reuse keeps paid replies.",
}
_STREAK_REMEDY = "Fix the cause, then `tiebreak resume {job}` and `tiebreak retry {job}`."


def request_for(spec: JobSpec, claim: Claim) -> Request:
    return spec.writer.request(
        claim.item, claim.step, plain=claim.plain, max_tokens=claim.max_tokens
    )


def examine(
    spec: JobSpec, claim: Claim, request: Request, response: Response
) -> tuple[Attempt, Failure | None]:
    """Validate and price a response. Its usage is kept whatever it holds."""
    failure, reply = response.failure, None
    if not failure:
        try:
            reply = spec.writer.shape(claim.step, plain=claim.plain).parse(response.text)
        except ValueError as error:
            failure = Failure(Kind.INVALID, f"the reply does not fit its schema ({error})")

    attempt = Attempt(
        outcome=failure.kind if failure else "ok",
        reply=reply,
        text=_stored(response.text) if failure else None,
        thinking=_stored(response.thinking),
        error=storable(failure.message) if failure else None,
        stop_reason=_stored(response.stop_reason),
        request_id=_stored(response.request_id),
        cost_usd=Decimal(),
    )
    if usage := response.usage:
        for name in TOKEN_CLASSES:
            setattr(attempt, name, getattr(usage, name))
    if not response.billed or (failure and failure.kind in _NEVER_BILLED and not usage):
        return attempt, failure
    if usage and not (failure and failure.kind.may_be_billed):
        attempt.cost_usd = spec.cost(request, usage)
    else:
        attempt.cost_usd, attempt.unconfirmed = claim.reserved, True
    return attempt, failure


def conclude(
    spec: JobSpec,
    claim: Claim,
    request: Request,
    attempt: Attempt,
    failure: Failure | None,
    trouble: Trouble,
) -> Outcome:
    if not failure:
        return Outcome(claim.call, claim.token, claim.fingerprint, "done", attempt)

    kind = failure.kind
    outcome = _parked(claim, "retry", kind)
    outcome.attempt, outcome.error = attempt, attempt.error
    count = outcome.failures[kind]
    if kind in _BACKING_OFF:
        back_off = min(_LONGEST_BACK_OFF, _FIRST_BACK_OFF * 2 ** min(count - 1, 10))
        asked = min(failure.retry_after or 0, _LONGEST_RETRY_AFTER)
        outcome.delay = asked + back_off * random.uniform(0.5, 1)

    if kind in _REMEDIES or trouble is Trouble.STOP:
        outcome.pause = pause_reason(claim.job, request.model, failure)
        outcome.resumes, outcome.waiting_for, outcome.delay = claim.resumes, "resume", 0
    elif kind is Kind.THROTTLED:
        outcome.waiting_for = "rate_limit"
    elif kind is Kind.UNAVAILABLE and trouble is Trouble.OUTAGE:
        outcome.failures[kind] = min(count, TRIES[kind] - 2)
    elif kind is Kind.REASONING_REFUSED and _asked_to_justify(claim):
        outcome.plain = True
    elif count >= TRIES.get(kind, 1):
        outcome.state = "failed"
        outcome.error = f"{outcome.error} ({count} tries)" if count > 1 else outcome.error
    elif kind is Kind.CUT_OFF:
        outcome.max_tokens = request.max_tokens * 2
        outcome.ceiling = spec.ceiling(replace(request, max_tokens=outcome.max_tokens))
    elif kind is Kind.LOST and count >= SUSPECT_DEATHS:
        outcome.waiting_for = "isolation"
    return outcome


def judge(spec: JobSpec, claim: Claim, response: Response) -> Outcome:
    """The outcome of a response that reached us outside a worker's own call."""
    request = request_for(spec, claim)
    attempt, failure = examine(spec, claim, request, response)
    streak = streak_of(claim.job, claim.step.role, claim.resumes)
    trouble = streak.finish(streak.start(claim), failure.kind if failure else None)
    return conclude(spec, claim, request, attempt, failure, trouble)


def deferred(claim: Claim, wait: float) -> Outcome:
    """Park a call that was never sent. The more often it is turned away, the wider the jitter."""
    outcome = _parked(claim, "rate_limit", "deferred")
    outcome.delay = (
        wait - 0.5 + random.uniform(0, min(outcome.failures["deferred"], _LONGEST_SPREAD))
    )
    return outcome


def pause_reason(job: str, model: str, failure: Failure) -> str:
    remedy = _REMEDIES.get(failure.kind)
    cause = model if remedy else f"Call after call to {model} failed the same way"
    next_step = (remedy or _STREAK_REMEDY).format(job=job)
    return f"{cause}: {storable(failure.message).rstrip('.')}. {next_step}"


def _parked(claim: Claim, waiting_for: str, counted_as: str) -> Outcome:
    counted_as = str(counted_as)
    return Outcome(
        claim.call,
        claim.token,
        claim.fingerprint,
        "waiting",
        waiting_for=waiting_for,
        failures={**claim.failures, counted_as: claim.failures.get(counted_as, 0) + 1},
        max_tokens=claim.max_tokens,
        ceiling=claim.reserved,
    )


def _asked_to_justify(claim: Claim) -> bool:
    return claim.step.task in ("solve", "resolve") and not claim.plain


def _stored(text: str | None) -> str | None:
    return storable(text) if text else None
