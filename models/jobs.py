"""Creating and controlling jobs."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import Any, cast

import psycopg
from sqlalchemy import select, text
from sqlalchemy.dialects.postgresql import insert

from tiebreak.models import fragments as sql
from tiebreak.models.database import Database, as_json
from tiebreak.models.progress import FINISH_JOB
from tiebreak.models.tables import jobs
from tiebreak.review.errors import InputError, NotFoundError
from tiebreak.review.items import Item
from tiebreak.review.settings import JobSettings

ItemRow = tuple[str | None, ...]

# Whether the local stack still has work to do.
NEEDS_WORKERS = """
SELECT EXISTS (SELECT FROM jobs WHERE state = 'running')
    OR EXISTS (SELECT FROM open_calls WHERE state = 'running')
    OR EXISTS (SELECT FROM batches WHERE closed_at IS NULL)
    OR EXISTS (SELECT FROM job_events WHERE tries < 2)"""

_COPY = """COPY items (
    job_id, position, id, question, output, prompt, context, reference, metadata, problem
) FROM STDIN"""

_RESUME = """
UPDATE jobs SET state = 'running', reason = NULL, resumes = resumes + 1
WHERE id = %(job)s AND state = 'paused'"""

# A person's decision stands. Good calls stay, and the strategy asks again for the rest.
_REQUEUE_FAILURES = """
WITH chosen AS (
    SELECT v.position FROM verdicts v JOIN jobs j ON j.id = v.job_id
    WHERE v.job_id = %(job)s AND v.current AND v.decided_by IS DISTINCT FROM 'human'
        AND j.state <> 'cancelled'
        AND NOT EXISTS (SELECT FROM open_items WHERE job_id = v.job_id AND position = v.position)
        AND EXISTS (
            SELECT FROM calls WHERE job_id = v.job_id AND position = v.position AND state = 'failed'
        )
), requeued AS (
    INSERT INTO requeued_items SELECT %(job)s, position FROM chosen
    ON CONFLICT DO NOTHING RETURNING position
), discarded AS (
    UPDATE calls c SET state = 'discarded' FROM requeued r
    WHERE c.job_id = %(job)s AND c.position = r.position AND c.state = 'failed'
)
UPDATE jobs SET requeued = requeued + r.count, finished_at = NULL, resumes = resumes + 1,
    state = CASE WHEN state = 'done' THEN 'running' ELSE state END
FROM (SELECT count(*) FROM requeued) r WHERE id = %(job)s AND r.count > 0 RETURNING r.count"""

# Calls in flight are paid for, so they stay to be recorded.
_CANCEL = """
UPDATE jobs SET state = 'cancelled', reason = NULL, finished_at = now()
WHERE id = %(job)s AND finished_at IS NULL;
DELETE FROM open_calls WHERE job_id = %(job)s AND state <> 'running'"""


@dataclass(frozen=True, slots=True)
class NewJob:
    id: str
    name: str
    settings: dict[str, Any]
    metadata_columns: list[str]
    digest: str
    idempotency_key: str | None
    total: int
    sampled_from: int | None
    max_cost: Decimal | None
    item_ceiling: Decimal | None


def item_row(item: Item) -> ItemRow:
    texts = (item.question, item.output, item.prompt, item.context, item.reference)
    return (item.id, *texts, as_json(item.metadata) if item.metadata else "{}", item.problem)


def create(database: Database, job: NewJob, rows: Iterable[ItemRow]) -> str:
    """Store a job whole or not at all. A repeated idempotency key gives the first job's id."""
    with database.transaction() as connection:
        adding = (
            insert(jobs)
            .values(asdict(job))
            .on_conflict_do_nothing(index_elements=["idempotency_key"])
        )
        if not connection.scalar(adding.returning(jobs.c.id)):
            same_key = select(jobs).where(jobs.c.idempotency_key == job.idempotency_key)
            first = connection.execute(same_key).one()
            if first.digest != job.digest:
                raise InputError("That idempotency key was used for a different job.")
            return str(first.id)
        driver = cast("psycopg.Connection[Any]", connection.connection.driver_connection)
        with driver.cursor().copy(_COPY) as copy:
            for position, row in enumerate(rows, 1):
                copy.write_row((job.id, position, *row))
        connection.execute(text(sql.WAKE_DISPATCHER))
    return job.id


def twin(database: Database, digest: str, states: tuple[str, ...]) -> str | None:
    """The newest job whose digest starts this way."""
    twins = select(jobs.c.id).where(jobs.c.digest.startswith(digest), jobs.c.state.in_(states))
    rows = database.rows(twins.order_by(jobs.c.created_at.desc()).limit(1))
    return rows[0].id if rows else None


def describe(database: Database, job: str) -> tuple[JobSettings, list[str]]:
    """A job's settings and its metadata columns, neither of which ever changes."""
    query = "SELECT settings, metadata_columns FROM jobs WHERE id = %(job)s"
    if not (job.isalnum() and (rows := database.run(query, job=job))):
        raise NotFoundError(f"There is no job {job!r}. `tiebreak jobs` lists them.")
    return JobSettings.model_validate(rows[0].settings), rows[0].metadata_columns


def at_work(database: Database) -> dict[str, JobSettings]:
    """The jobs that are running, or have a batch still to collect."""
    rows = database.run(
        """SELECT id, settings FROM jobs WHERE state = 'running'
        OR id IN (SELECT job_id FROM batches WHERE closed_at IS NULL)"""
    )
    return {row.id: JobSettings.model_validate(row.settings) for row in rows}


def pause(database: Database, job: str, reason: str) -> None:
    query = """UPDATE jobs SET state = 'paused', reason = %(reason)s
        WHERE id = %(job)s AND state = 'running'"""
    database.change(job, query, reason=reason)


def set_cap(database: Database, job: str, max_cost: Decimal) -> bool:
    """False if the job has a model with no known price."""
    query = """UPDATE jobs SET max_cost = %(cap)s
        WHERE id = %(job)s AND item_ceiling IS NOT NULL RETURNING id"""
    return bool(database.change(job, query, cap=max_cost))


def resume(database: Database, job: str) -> None:
    database.change(job, _RESUME, FINISH_JOB, sql.WAKE_DISPATCHER)


def retry(database: Database, job: str) -> int:
    """Queue every item with a failed call again, and count them. A paused job stays paused."""
    rows = database.change(job, sql.WAKE_DISPATCHER, _REQUEUE_FAILURES)
    return int(rows[0][0]) if rows else 0


def cancel(database: Database, job: str) -> None:
    database.change(job, _CANCEL)


def delete(database: Database, job: str) -> None:
    database.change(job, "DELETE FROM jobs WHERE id = %(job)s")
