"""The outbox of finished and paused jobs, which the webhook's sender empties."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from tiebreak.models.database import Database

_CLAIM = """
UPDATE job_events SET tries = tries + 1, next_try_at = now() + %(lease)s * interval '1 second'
WHERE id = (
    SELECT id FROM job_events WHERE next_try_at <= now()
    ORDER BY created_at LIMIT 1 FOR UPDATE SKIP LOCKED
) RETURNING id, job_id, state, created_at, tries"""

_POSTPONE = """
UPDATE job_events SET next_try_at = now() + %(seconds)s * interval '1 second' WHERE id = %(id)s"""


@dataclass(frozen=True, slots=True)
class Event:
    id: UUID
    job: str
    state: str
    created_at: datetime
    # Including the one under way.
    tries: int


def claim(database: Database, lease_seconds: float) -> Event | None:
    """The oldest event that is due, hidden from other senders for the length of the lease."""
    rows = database.run(_CLAIM, lease=lease_seconds)
    return Event(*rows[0]) if rows else None


def postpone(database: Database, event: Event, seconds: float) -> None:
    database.run(_POSTPONE, id=event.id, seconds=seconds)


def remove(database: Database, event: Event) -> None:
    database.run("DELETE FROM job_events WHERE id = %(id)s", id=event.id)


def remove_all(database: Database) -> None:
    database.run("DELETE FROM job_events")
