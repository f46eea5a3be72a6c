"""What a response means for its call: done, failed, or another try, and at what charge."""

import math
import random
from dataclasses import replace
from decimal import Decimal

from tiebreak.engine.catalog import JobSpec
from tiebreak.engine.streaks import Places, health_of
from tiebreak.models.claims import Claim
from tiebreak.models.outcomes import Attempt, Outcome
from tiebreak.models.tables import TOKEN_CLASSES
from tiebreak.providers.prices import estimate_input_tokens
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

_BACKING_OFF = (
    Kind.THROTTLED,
    Kind.UNAVAILABLE,
    Kind.BROKEN,
    Kind.TIMEOUT,
    Kind.BAD_KEY,
    Kind.BAD_MODEL,
)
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
_CUT_OFF_REMEDY = (
    "`tiebreak resume {job}` gives them more room; a new run with a larger --max-tokens costs less."
)


def request_for(spec: JobSpec, claim: Claim) -> Request:
    return spec.writer.request(
        claim.item, claim.step, plain=claim.plain, max_tokens=claim.max_tokens
    )


def _examine(
    spec: JobSpec, claim: Claim, request: Request, response: Response
) -> tuple[Attempt, Failure | None]:
    """Validate and price a response. Its usage is kept whatever it holds."""
    failure, reply = _this_calls_own(claim, request, response), None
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
    spec: JobSpec, claim: Claim, request: Request, response: Response, places: Places
) -> Outcome:
    """`places` is what the role's health gave when the attempt started."""
    attempt, failure = _examine(spec, claim, request, response)
    must_pause = health_of(claim).finish(claim, places, failure.kind if failure else None)
    if not failure:
        return Outcome(claim.call, claim.token, claim.fingerprint, "done", attempt)

    outcome = _retrying(spec, claim, request, failure)
    outcome.attempt, outcome.error = attempt, attempt.error
    count = outcome.failures[failure.kind]
    if must_pause:
        outcome.pause = pause_reason(claim.job, request.model, failure)
        outcome.resumes, outcome.waiting_for, outcome.delay = claim.resumes, "resume", 0
    elif count >= _tries(claim, failure.kind):
        outcome.state = "failed"
        outcome.error = f"{outcome.error} ({count} tries)" if count > 1 else outcome.error
    return outcome


def judge(spec: JobSpec, claim: Claim, response: Response) -> Outcome:
    """The outcome of a response that reached us outside a worker's own call."""
    return conclude(spec, claim, request_for(spec, claim), response, health_of(claim).start(claim))


def deferred(claim: Claim, wait: float) -> Outcome:
    """Park a call for the rate limit. The more often it is turned away, the wider the jitter."""
    outcome = _parked(claim, "rate_limit", "deferred")
    spread = min(outcome.failures["deferred"], _LONGEST_SPREAD)
    outcome.delay = wait - 0.5 + random.uniform(0, spread)
    return outcome


def held_back(claim: Claim) -> Outcome:
    """Park a call while its provider is away."""
    outcome = deferred(claim, 1.5)
    outcome.waiting_for, outcome.error = "retry", "Calls keep failing, so they go one at a time"
    return outcome


def pause_reason(job: str, model: str, failure: Failure) -> str:
    remedy = _REMEDIES.get(failure.kind)
    cause = model if remedy else f"Call after call to {model} failed the same way"
    next_step = (
        remedy or (_CUT_OFF_REMEDY if failure.kind is Kind.CUT_OFF else _STREAK_REMEDY)
    ).format(job=job)
    return f"{cause}: {storable(failure.message).rstrip('.')}. {next_step}"


def _tries(claim: Claim, kind: Kind) -> float:
    if kind is Kind.THROTTLED:
        return math.inf
    if kind is Kind.REASONING_REFUSED:
        return math.inf if _asked_to_justify(claim) else 1
    if kind in _REMEDIES:
        # It is this call's own fault only once others are answered.
        return 1 if health_of(claim).has_answered else math.inf
    return TRIES.get(kind, 1)


def _retrying(spec: JobSpec, claim: Claim, request: Request, failure: Failure) -> Outcome:
    """How the call would be tried again."""
    kind = failure.kind
    outcome = _parked(claim, "rate_limit" if kind is Kind.THROTTLED else "retry", kind)
    count = outcome.failures[kind]
    if kind in _BACKING_OFF:
        back_off = min(_LONGEST_BACK_OFF, _FIRST_BACK_OFF * 2 ** min(count - 1, 10))
        asked = min(failure.retry_after or 0, _LONGEST_RETRY_AFTER)
        outcome.delay = asked + back_off * random.uniform(0.5, 1)
    elif kind is Kind.REASONING_REFUSED:
        outcome.plain = _asked_to_justify(claim)
    elif kind is Kind.CUT_OFF:
        outcome.max_tokens = request.max_tokens * 2
        outcome.ceiling = spec.ceiling(replace(request, max_tokens=outcome.max_tokens))
    elif kind is Kind.LOST and count >= SUSPECT_DEATHS:
        outcome.waiting_for = "isolation"
    return outcome


def _this_calls_own(claim: Claim, request: Request, response: Response) -> Failure | None:
    """The response's failure, renamed where the call's own size is the cause."""
    failure = response.failure
    if failure and failure.kind is Kind.BAD_MODEL and claim.max_tokens:
        return Failure(Kind.TOO_LARGE, f"cut off, and refused more room: {failure.message}")
    if failure and failure.kind is Kind.THROTTLED and Kind.THROTTLED in claim.failures:
        limit = response.allowances.get("input_tokens")
        if limit and 0 < limit.per_minute < estimate_input_tokens(request):
            return Failure(Kind.TOO_LARGE, f"over a whole minute's rate limit: {failure.message}")
    return failure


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
