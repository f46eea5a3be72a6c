"""Recording how attempts ended, which also gives up their leases and reservations."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

from tiebreak.models.database import Database, as_json
from tiebreak.models.tables import TOKEN_CLASSES


@dataclass(slots=True)
class Attempt:
    outcome: str
    reply: dict[str, Any] | None = None
    text: str | None = None
    thinking: str | None = None
    error: str | None = None
    stop_reason: str | None = None
    request_id: str | None = None
    latency_ms: int | None = None
    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    thinking_tokens: int = 0
    cost_usd: Decimal | None = None
    unconfirmed: bool = False


@dataclass(slots=True)
class Outcome:
    """What becomes of a claimed call."""

    call_id: int
    token: int
    fingerprint: str
    state: Literal["done", "failed", "waiting"]
    # None when the call was never sent.
    attempt: Attempt | None = None
    error: str | None = None

    # For a call that will be tried again.
    waiting_for: str | None = None
    delay: float = 0
    failures: dict[str, int] = field(default_factory=dict)
    max_tokens: int | None = None
    ceiling: Decimal | None = None

    # For the whole job. A pause is dropped if the job has been resumed since the claim.
    pause: str | None = None
    resumes: int = 0
    plain: bool = False


_DETAILS = (
    *("outcome", "reply", "text", "thinking", "error", "stop_reason", "request_id", "latency_ms"),
    *TOKEN_CLASSES,
    *("cost_usd", "unconfirmed"),
)
_COLUMNS = ", ".join(_DETAILS)

# A late reply replaces the record of its own loss. A valid one counts even without the lease.
_RECORD = f"""
WITH outcome AS MATERIALIZED (
    SELECT r.*, c.state = 'open' AND c.fingerprint = r.fingerprint AS wanted,
        coalesce(o.token = r.token, false) AS held
    FROM jsonb_to_recordset(%(outcomes)s) r (
        call_id bigint, token bigint, fingerprint uuid, state text, attempt jsonb, error text,
        waiting_for text, delay float, failures jsonb, max_tokens int, ceiling numeric
    )
    CROSS JOIN LATERAL (SELECT state, fingerprint FROM calls WHERE id = r.call_id LIMIT 1) c
    LEFT JOIN open_calls o USING (call_id)
), stored AS (
    INSERT INTO attempts (call_id, token, {_COLUMNS})
    SELECT r.call_id, r.token, {", ".join(f"a.{name}" for name in _DETAILS)}
    FROM outcome r, jsonb_populate_record(NULL::attempts, r.attempt) a
    WHERE r.attempt IS NOT NULL
    ON CONFLICT (call_id, token) DO UPDATE
    SET ({_COLUMNS}) = ({", ".join(f"excluded.{name}" for name in _DETAILS)})
    WHERE attempts.outcome = 'lost'
), ended AS (
    UPDATE calls c
    SET state = r.state, error = r.error, answered_by = CASE WHEN r.state = 'done' THEN r.token END
    FROM outcome r
    WHERE c.id = r.call_id AND r.wanted AND (r.state = 'done' OR r.state = 'failed' AND r.held)
), parked AS (
    UPDATE open_calls o
    SET state = 'waiting', waiting_for = r.waiting_for, last_error = r.error,
        not_before = now() + r.delay * interval '1 second', failures = r.failures,
        max_tokens = r.max_tokens, ceiling = r.ceiling,
        token = NULL, lease_until = NULL, batch_id = NULL
    FROM outcome r
    WHERE o.call_id = r.call_id AND r.held AND r.wanted AND r.state = 'waiting'
)
DELETE FROM open_calls o USING outcome r
WHERE o.call_id = r.call_id AND CASE
    WHEN r.held THEN r.state <> 'waiting' OR NOT r.wanted
    ELSE r.wanted AND r.state = 'done' AND o.token IS NULL END"""

_PAUSE = """
UPDATE jobs SET state = 'paused', reason = %(reason)s
WHERE id = %(job)s AND state = 'running' AND resumes = %(resumes)s"""
_GO_PLAIN = "UPDATE jobs SET plain = true WHERE id = %(job)s"


def record(database: Database, job: str, outcomes: list[Outcome]) -> None:
    """Store outcomes. Storing one a second time changes nothing."""
    while outcomes:
        # A statement can change a row only once, so a call's second outcome waits its turn.
        first = {outcome.call_id: outcome for outcome in reversed(outcomes)}
        outcomes = [outcome for outcome in outcomes if first[outcome.call_id] is not outcome]
        _record(database, job, list(first.values()))


def _record(database: Database, job: str, outcomes: list[Outcome]) -> None:
    statements = [_RECORD]
    values: dict[str, Any] = {"outcomes": as_json(outcomes)}
    if pausing := next((outcome for outcome in outcomes if outcome.pause), None):
        statements.append(_PAUSE)
        values |= {"reason": pausing.pause, "resumes": pausing.resumes}
    if any(outcome.plain for outcome in outcomes):
        statements.append(_GO_PLAIN)
    database.change(job, *statements, **values)
