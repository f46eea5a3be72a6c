"""Admitting calls: the lease and the reservation that come before any spending."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from tiebreak.models import fragments as sql
from tiebreak.models.database import Database
from tiebreak.review.calls import Step
from tiebreak.review.items import Item


@dataclass(frozen=True, slots=True)
class Claim:
    """The right to make one attempt at a call."""

    job: str
    call: int
    token: int
    position: int
    item: Item
    step: Step
    fingerprint: str
    reserved: Decimal | None
    max_tokens: int | None
    failures: dict[str, int]
    plain: bool
    resumes: int


_CLAIM = f"""
WITH job AS MATERIALIZED (
    SELECT state = 'running' AS running, {sql.HEADROOM} AS headroom FROM jobs WHERE id = %(job)s
), asked AS (
    SELECT o.call_id, a.token,
        CASE WHEN NOT job.running THEN 'resume'
             WHEN job.headroom IS NULL THEN NULL
             WHEN o.ceiling <= job.headroom AND job.headroom >= sum(o.ceiling)
                  FILTER (WHERE o.ceiling <= job.headroom) OVER (ORDER BY o.position, o.call_id)
                  THEN NULL
             ELSE 'budget' END AS waiting_for
    FROM job, unnest(%(calls)s::bigint[], %(tokens)s::bigint[]) a (call_id, token),
        LATERAL (SELECT * FROM open_calls WHERE call_id = a.call_id LIMIT 1) o
    WHERE o.state = 'queued'
)
UPDATE open_calls o
SET state = CASE WHEN a.waiting_for IS NULL THEN 'running' ELSE 'waiting' END,
    waiting_for = a.waiting_for,
    not_before = NULL,
    token = CASE WHEN a.waiting_for IS NULL THEN a.token END,
    claimed_at = now(),
    batch_id = CASE WHEN a.waiting_for IS NULL THEN %(batch)s::bigint END,
    lease_until = CASE WHEN a.waiting_for IS NULL AND %(batch)s IS NULL THEN {sql.NEW_LEASE} END
FROM asked a WHERE o.call_id = a.call_id"""

_RUNNING = f"""
SELECT c.job_id, o.call_id, o.token, o.position, {{item}} AS item, {sql.STEP} AS step,
    c.fingerprint::text, o.ceiling, o.max_tokens, o.failures, j.plain, j.resumes
FROM open_calls o
JOIN calls c ON c.id = o.call_id
JOIN items i ON i.job_id = c.job_id AND i.position = c.position
JOIN jobs j ON j.id = c.job_id
WHERE o.call_id = ANY (%(calls)s::bigint[]) AND o.token IS NOT NULL"""


def claim(
    database: Database,
    job: str,
    tokens: dict[int, int],
    *,
    replayed: bool,
    batch: int | None = None,
) -> dict[int, Claim]:
    """Claim calls under the given tokens, parking those that the job's state or cap holds back.

    Returns every one of them that is now running, whoever holds it. Asking again with the same
    tokens is safe, for when it is unknown whether the first try was committed.
    """
    rows = database.change(
        job,
        _CLAIM,
        _RUNNING.format(item=sql.item_columns(replayed=replayed)),
        calls=sql.numbers(list(tokens)),
        tokens=sql.numbers(list(tokens.values())),
        batch=batch,
    )
    return _claims(rows)


def running(database: Database, calls: list[int], *, replayed: bool) -> dict[int, Claim]:
    """The claims now held on these calls."""
    query = _RUNNING.format(item=sql.item_columns(replayed=replayed))
    return _claims(database.run(query, calls=sql.numbers(calls)))


def _claims(rows: list[Any]) -> dict[int, Claim]:
    return {
        call: Claim(job, call, token, position, sql.read_item(item), sql.read_step(step), *rest)
        for job, call, token, position, item, step, *rest in rows
    }
