"""Provider batches. One dispatcher owns each, under a lease that its heartbeat renews."""

from dataclasses import dataclass
from datetime import datetime

from tiebreak.models import fragments as sql
from tiebreak.models.database import Database
from tiebreak.review.settings import Mode


@dataclass(frozen=True, slots=True)
class Batch:
    id: int
    # None once the job has been deleted.
    job: str | None
    mode: Mode
    provider_id: str | None
    created_at: datetime
    unwanted: bool
    resumes: int


_OWNED = f"""
UPDATE batches SET owner = %(owner)s, lease_until = {sql.NEW_LEASE}
WHERE closed_at IS NULL AND lease_until < now() AND %(take_over)s;
SELECT b.id, b.job_id, b.mode, b.provider_id, b.created_at,
    coalesce(j.state = 'cancelled', true) AS unwanted, coalesce(j.resumes, 0) AS resumes
FROM batches b LEFT JOIN jobs j ON j.id = b.job_id
WHERE b.closed_at IS NULL AND b.owner = %(owner)s ORDER BY b.id"""

_QUEUED = """
SELECT call_id FROM (
    SELECT o.call_id, sum(
        %(overhead)s + octet_length(c.brief)
        + coalesce(octet_length(i.question), 0) + coalesce(octet_length(i.output), 0)
        + coalesce(octet_length(i.prompt), 0) + coalesce(octet_length(i.context), 0)
    ) OVER (ORDER BY o.call_id) AS bytes, row_number() OVER (ORDER BY o.call_id) AS rank
    FROM (
        SELECT call_id FROM open_calls WHERE job_id = %(job)s AND state = 'queued'
        ORDER BY call_id LIMIT %(most)s
    ) o
    JOIN calls c ON c.id = o.call_id
    JOIN items i ON i.job_id = c.job_id AND i.position = c.position
) sized WHERE bytes <= %(bytes)s OR rank = 1"""

_INTEND = f"""
INSERT INTO batches (job_id, mode, owner, lease_until)
VALUES (%(job)s, %(mode)s, %(owner)s, {sql.NEW_LEASE}) RETURNING id"""


def owned(database: Database, owner: int, *, take_over: bool) -> list[Batch]:
    return [Batch(*row) for row in database.run(_OWNED, owner=owner, take_over=take_over)]


def queued_calls(
    database: Database, job: str, *, most: int, most_bytes: int, overhead: int
) -> list[int]:
    """As many of the job's unsent calls as one batch holds."""
    rows = database.run(_QUEUED, job=job, most=most, bytes=most_bytes, overhead=overhead)
    return [row.call_id for row in rows]


def intend(database: Database, job: str, mode: Mode, owner: int) -> int:
    """Commit the intent first: creating a batch has no idempotency key."""
    batch: int = database.run(_INTEND, job=job, mode=mode, owner=owner)[0].id
    return batch


def confirm(database: Database, batch: int, provider_id: str) -> None:
    query = "UPDATE batches SET provider_id = %(provider)s WHERE id = %(batch)s"
    database.run(query, batch=batch, provider=provider_id)


def members(database: Database, batch: Batch) -> list[int]:
    query = """SELECT call_id FROM open_calls
        WHERE job_id = %(job)s AND state = 'running' AND batch_id = %(batch)s"""
    return [row.call_id for row in database.run(query, job=batch.job, batch=batch.id)]


def known(database: Database, provider_ids: list[str]) -> set[str]:
    query = "SELECT provider_id FROM batches WHERE provider_id = ANY (%(ids)s::text[])"
    return {row.provider_id for row in database.run(query, ids=provider_ids)}


def close(database: Database, batch: int) -> None:
    database.run("UPDATE batches SET closed_at = now() WHERE id = %(batch)s", batch=batch)
