"""What the dispatcher asks: which items may start, and which parked calls may go again."""

from dataclasses import dataclass
from decimal import Decimal

from tiebreak.models import fragments as sql
from tiebreak.models.database import Database, new_token
from tiebreak.models.progress import Dispatch


@dataclass(frozen=True, slots=True)
class RunningJob:
    id: str
    resumes: int
    open: int
    unstarted: int
    # Under a cap: what is left of it, and the most that an average item can cost.
    unspent: Decimal | None
    item_ceiling: Decimal | None
    # Parked calls, by what they wait for. `oversized` is a call that does not fit under the cap,
    # and costs more than an average item: the rest of the job goes on without it.
    waiting: dict[str, int]
    due: bool
    slots: int


_RUNNING_JOBS = f"""
SELECT id, resumes, open, total - started + requeued AS unstarted,
    max_cost - {sql.SPENT} AS unspent, item_ceiling,
    coalesce(w.counts, '{{}}') AS waiting, coalesce(w.due, false) AS due,
    (SELECT coalesce(sum(slots), 0) FROM workers WHERE alive_until > now()) AS slots
FROM jobs, LATERAL (
    SELECT json_object_agg(waiting_for, count) AS counts, bool_or(due) AS due
    FROM (
        SELECT CASE WHEN max_cost IS NOT NULL
                AND ceiling > greatest(item_ceiling, max_cost - {sql.SPENT})
                THEN 'oversized' ELSE waiting_for END AS waiting_for,
            count(*), bool_or(coalesce(not_before <= now(), true)) AS due
        FROM open_calls WHERE job_id = jobs.id AND state = 'waiting' GROUP BY 1
    ) reasons
) w
WHERE state = 'running' ORDER BY created_at"""

_OPEN_ITEMS = """
WITH job AS (
    SELECT started, total, least(%(room)s, %(window)s - open) AS room
    FROM jobs WHERE id = %(job)s AND state = 'running' AND open < %(window)s
), again AS (
    DELETE FROM requeued_items WHERE job_id = %(job)s AND position = ANY (ARRAY (
        SELECT position FROM requeued_items WHERE job_id = %(job)s
        ORDER BY position LIMIT coalesce((SELECT room FROM job), 0)
    )) RETURNING position
), fresh AS (
    SELECT generate_series(
        started + 1, least(total, started + room - (SELECT count(*)::int FROM again))
    ) AS position FROM job
), counted AS (
    UPDATE jobs SET started = started + f.count, requeued = requeued - a.count,
        open = open + f.count + a.count
    FROM (SELECT count(*) FROM fresh) f, (SELECT count(*) FROM again) a WHERE id = %(job)s
)
INSERT INTO open_items (job_id, position, version)
SELECT %(job)s, position, %(version)s FROM (TABLE again UNION ALL TABLE fresh) opened
RETURNING position"""

REQUEUE = """
UPDATE open_calls o SET state = 'queued', sent_at = now(), waiting_for = NULL, not_before = NULL
FROM calls c WHERE c.id = o.call_id AND o.call_id = ANY (ARRAY ({chosen}))
RETURNING o.position, o.call_id, c.role, c.task"""

# Under a cap, only as many go as fit beside those already on their way, oldest item first.
_WAKE = REQUEUE.format(
    chosen=f"""
    WITH job AS MATERIALIZED (
        SELECT {sql.HEADROOM} - (
            SELECT coalesce(sum(ceiling), 0) FROM open_calls
            WHERE job_id = jobs.id AND state = 'queued' AND max_cost IS NOT NULL
        ) AS room FROM jobs WHERE id = %(job)s AND state = 'running'
    )
    SELECT call_id FROM (
        SELECT call_id, room, sum(ceiling) OVER (ORDER BY position, call_id) AS needed
        FROM job, open_calls
        WHERE job_id = %(job)s AND state = 'waiting' AND coalesce(not_before <= now(), true)
            AND waiting_for <> 'isolation' AND (room IS NULL OR ceiling <= room)
    ) due WHERE room IS NULL OR needed <= room"""
)

# Calls that were in flight at several workers' deaths run in ever smaller company, the least
# suspect first, until the one that kills workers runs alone.
_WAKE_SUSPECTS = REQUEUE.format(
    chosen="""
    WITH suspects AS (
        SELECT call_id, state, (failures -> 'lost')::int AS deaths FROM open_calls
        WHERE job_id = %(job)s AND (failures -> 'lost')::int >= %(suspect)s
    ), least_suspect AS (
        SELECT * FROM suspects WHERE deaths = (SELECT min(deaths) FROM suspects)
    )
    SELECT call_id FROM least_suspect JOIN open_calls USING (call_id)
    WHERE waiting_for = 'isolation' ORDER BY call_id
    LIMIT greatest(0, (SELECT CASE WHEN min(deaths) = %(suspect)s THEN %(company)s ELSE 1 END
                       FROM suspects) - (SELECT count(*) FROM suspects WHERE state <> 'waiting'))"""
)

_PAUSE_AT_CAP = f"""
UPDATE jobs SET state = 'paused', reason = (
    SELECT format(%(reason)s, position, round(ceiling, 4), round(max_cost - {sql.SPENT}, 4))
    FROM open_calls WHERE job_id = jobs.id ORDER BY ceiling LIMIT 1
)
WHERE id = %(job)s AND state = 'running' AND max_cost IS NOT NULL AND open > 0
    AND open = (SELECT count(DISTINCT position) FROM open_calls WHERE job_id = jobs.id)
    AND NOT EXISTS (
        SELECT FROM open_calls o WHERE o.job_id = jobs.id
            AND (o.state <> 'waiting' OR o.ceiling <= max_cost - {sql.SPENT})
    )"""


def running_jobs(database: Database) -> list[RunningJob]:
    return [RunningJob(*row) for row in database.run(_RUNNING_JOBS)]


def open_items(database: Database, job: str, *, room: int, window: int) -> list[int]:
    """Start up to `room` items, retried ones first, while at most `window` are open."""
    rows = database.change(job, _OPEN_ITEMS, room=room, window=window, version=new_token())
    return [row.position for row in rows]


def wake(database: Database, job: str) -> list[Dispatch]:
    return [Dispatch(*row) for row in database.change(job, _WAKE)]


def wake_suspects(database: Database, job: str, *, suspect: int, company: int) -> list[Dispatch]:
    rows = database.change(job, _WAKE_SUSPECTS, suspect=suspect, company=company)
    return [Dispatch(*row) for row in rows]


def pause_at_cap(database: Database, job: str, reason: str) -> None:
    """Pause if nothing is in flight or about to be compared, and no call fits.

    The reason has places for the cheapest call's item and reservation, and what is left of the cap.
    """
    database.change(job, _PAUSE_AT_CAP, reason=reason)
