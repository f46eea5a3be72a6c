"""One item's whole story: every call, attempt and verdict."""

from dataclasses import asdict, dataclass, fields
from datetime import datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import select

from tiebreak.models.database import Database
from tiebreak.models.outcomes import Attempt
from tiebreak.models.summaries import plain
from tiebreak.models.tables import attempts, calls, items, open_calls, verdicts
from tiebreak.models.verdicts import VerdictRow, rows_at
from tiebreak.review.calls import Task
from tiebreak.review.errors import NotFoundError
from tiebreak.review.text import storable
from tiebreak.review.verdicts import Verdict


@dataclass(frozen=True, slots=True)
class CallTrail:
    role: str
    round: int
    task: Task
    model: str
    # queued, waiting, running, done, failed, discarded (being retried) or cancelled.
    state: str
    # What it read beyond the item.
    brief: str
    reply: dict[str, Any] | None
    thinking: str | None
    error: str | None
    waiting_for: str | None
    not_before: datetime | None
    attempts: list[Attempt]

    @property
    def cost_usd(self) -> Decimal | None:
        costs = [attempt.cost_usd for attempt in self.attempts if attempt.cost_usd is not None]
        return sum(costs, Decimal()) if len(costs) == len(self.attempts) else None


@dataclass(frozen=True, slots=True)
class PastVerdict:
    verdict: Verdict
    note: str | None
    sampled: bool
    created_at: datetime


@dataclass(frozen=True, slots=True)
class Trail:
    row: VerdictRow
    calls: list[CallTrail]
    # Oldest first. The last is the current one.
    history: list[PastVerdict]

    def to_json(self) -> dict[str, Any]:
        return asdict(self, dict_factory=lambda pairs: {k: plain(v) for k, v in pairs})


def position_of(database: Database, job: str, item: str) -> int:
    query = select(items.c.position).where(items.c.job_id == job, items.c.id == storable(item))
    if not (rows := database.rows(query)):
        raise NotFoundError(
            f"Job {job} has no item {item!r}. `tiebreak verdicts {job}` lists them."
        )
    return int(rows[0].position)


def trails_at(database: Database, job: str, positions: list[int]) -> list[Trail]:
    trails = {row.position: Trail(row, [], []) for row in rows_at(database, job, positions)}
    of_items = (calls.c.job_id == job, calls.c.position.in_(positions))

    tried: dict[int, dict[int, Attempt]] = {}
    query = select(attempts).join(calls).where(*of_items).order_by(attempts.c.finished_at)
    for row in database.rows(query):
        tried.setdefault(row.call_id, {})[row.token] = Attempt(**_pick(Attempt, row))

    waits = (open_calls.c.waiting_for, open_calls.c.not_before)
    query = select(calls, open_calls.c.state.label("progress"), *waits).outerjoin(open_calls)
    for row in database.rows(query.where(*of_items).order_by(calls.c.id)):
        trails[row.position].calls.append(_call(row, tried.get(row.id, {})))

    query = select(verdicts).where(verdicts.c.job_id == job, verdicts.c.position.in_(positions))
    for row in database.rows(query.order_by(verdicts.c.id)):
        past = PastVerdict(Verdict(**_pick(Verdict, row)), row.note, row.sampled, row.created_at)
        trails[row.position].history.append(past)
    return list(trails.values())


def _pick(record: Any, row: Any) -> dict[str, Any]:
    return {field.name: row._mapping[field.name] for field in fields(record)}


def _call(row: Any, tried: dict[int, Attempt]) -> CallTrail:
    answer = tried.get(row.answered_by)
    return CallTrail(
        role=row.role,
        round=row.round,
        task=row.task,
        model=row.model,
        state=(row.progress or "cancelled") if row.state == "open" else row.state,
        brief=row.brief,
        reply=answer.reply if answer else None,
        thinking=answer.thinking if answer else None,
        error=row.error,
        waiting_for=row.waiting_for,
        not_before=row.not_before,
        attempts=list(tried.values()),
    )
