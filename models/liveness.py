"""Leases, heartbeats, and finding the work that a fault left behind."""

from dataclasses import dataclass
from datetime import datetime

from tiebreak.models import fragments as sql
from tiebreak.models.database import Database
from tiebreak.models.progress import Dispatch
from tiebreak.models.scheduling import REQUEUE

# A row that is locked is being recorded, and waiting for it could deadlock.
_HEARTBEAT = f"""
INSERT INTO workers VALUES (%(id)s, %(kind)s, %(slots)s, %(providers)s, {sql.NEW_LEASE})
ON CONFLICT (id) DO UPDATE SET slots = excluded.slots, alive_until = excluded.alive_until;
UPDATE batches SET lease_until = {sql.NEW_LEASE} WHERE owner = %(id)s AND closed_at IS NULL;
UPDATE open_calls SET lease_until = {sql.NEW_LEASE} WHERE call_id = ANY (ARRAY (
    SELECT call_id FROM open_calls
    WHERE call_id = ANY (%(calls)s::bigint[]) AND token = ANY (%(tokens)s::bigint[])
        AND lease_until < {sql.NEW_LEASE} - interval '2 seconds'
    FOR UPDATE SKIP LOCKED
))"""

_EXPIRED = """
DELETE FROM workers WHERE alive_until < now() - interval '1 hour';
SELECT job_id, array_agg(call_id) AS calls, array_agg(token) AS tokens
FROM open_calls WHERE lease_until < now() GROUP BY job_id"""

_DELIVERY = """
SELECT now() AS now, pg_postmaster_start_time() AS server_start,
    max(sent_at) AS newest_taken, max(claimed_at) AS last_claim
FROM open_calls WHERE lease_until IS NOT NULL"""

_RESEND = REQUEUE.format(
    chosen="""SELECT call_id FROM open_calls
    WHERE job_id = %(job)s AND state = 'queued' AND sent_at < %(before)s"""
)

_IDLE_ITEMS = """
SELECT position, version FROM open_items i
WHERE job_id = %(job)s AND NOT EXISTS (
    SELECT FROM calls c WHERE c.job_id = i.job_id AND c.position = i.position AND c.state = 'open'
)"""


@dataclass(frozen=True, slots=True)
class Delivery:
    """How far the workers have got through the queue, on Postgres's clock."""

    now: datetime
    server_start: datetime
    # When the newest message among the running calls was sent, and when one was last claimed.
    newest_taken: datetime | None
    last_claim: datetime | None


@dataclass(frozen=True, slots=True)
class Process:
    kind: str
    slots: int
    providers: list[str]


def heartbeat(database: Database, owner: int, process: Process, held: dict[int, int]) -> None:
    """Announce a process and renew its leases. `held` maps each of its tokens to a call."""
    database.run(
        _HEARTBEAT,
        id=owner,
        kind=process.kind,
        slots=process.slots,
        providers=process.providers,
        calls=sql.numbers(list(held.values())),
        tokens=sql.numbers(list(held)),
    )


def sign_off(database: Database, owner: int) -> None:
    database.run(
        "DELETE FROM workers WHERE id = %(id)s",
        "UPDATE batches SET lease_until = now() WHERE owner = %(id)s AND closed_at IS NULL",
        id=owner,
    )


def live_processes(database: Database) -> list[Process]:
    query = "SELECT kind, slots, providers FROM workers WHERE alive_until > now()"
    return [Process(*row) for row in database.run(query)]


def expired_leases(database: Database) -> dict[str, dict[int, int]]:
    """For each job, the token under which each of its abandoned calls was claimed."""
    rows = database.run(_EXPIRED)
    return {row.job_id: dict(zip(row.calls, row.tokens, strict=True)) for row in rows}


def delivery(database: Database) -> Delivery:
    return Delivery(*database.run(_DELIVERY)[0])


def resend(database: Database, job: str, before: datetime) -> list[Dispatch]:
    """The calls queued before this time and never claimed, now stamped as sent again."""
    return [Dispatch(*row) for row in database.change(job, _RESEND, before=before)]


def idle_items(database: Database, job: str) -> set[tuple[int, int]]:
    """The position and version of each open item that has no unfinished call."""
    return {(row.position, row.version) for row in database.run(_IDLE_ITEMS, job=job)}
