"""Reading verdicts, a page at a time, from the `item_verdicts` view."""

from dataclasses import dataclass, fields
from decimal import Decimal
from typing import Any, Literal

from sqlalchemy import ColumnElement, Double, Select, exists, or_, select

from tiebreak.models.database import Database
from tiebreak.models.summaries import plain
from tiebreak.models.tables import items, verdicts
from tiebreak.models.tags import tag
from tiebreak.review.settings import Frozen, Mode, Share
from tiebreak.review.text import storable
from tiebreak.review.verdicts import (
    SEVERITIES,
    ConfirmedIssue,
    CriticReport,
    DismissedFlag,
    FieldVerdict,
    Severity,
    Status,
)


class VerdictFilter(Frozen):
    """All the conditions given must hold. Text is matched without regard to case or spacing."""

    # `pending` asks for the items that have no verdict yet.
    status: Status | Literal["pending"] | None = None
    decided_by: str | None = None
    answer: str | None = None
    min_confidence: Share | None = None
    max_confidence: Share | None = None
    # A named answer field, which the four conditions above then apply to.
    field: str | None = None
    passed: bool | None = None
    dimension: str | None = None
    # A confirmed issue at least this severe.
    severity: Severity | None = None
    # Words in the item's id, text or answer.
    search: str | None = None


@dataclass(frozen=True, slots=True)
class VerdictRow:
    """An item with its current verdict and what it cost."""

    item: str
    status: Status | Literal["pending"]
    decided_by: str | None
    answer: str | None
    confidence: float | None
    passed: bool | None
    quality_score: int | None
    confirmed_issues: list[ConfirmedIssue]
    dismissed_flags: list[DismissedFlag]
    error: str | None
    input_tokens: int
    output_tokens: int
    cost_usd: Decimal | None
    mode: Mode
    fields: dict[str, FieldVerdict]
    critics: list[CriticReport]
    disagreed: bool | None
    note: str | None
    sampled: bool
    position: int
    question: str | None
    output: str | None
    prompt: str | None
    context: str | None
    reference: str | None
    metadata: dict[str, Any]

    def to_json(self) -> dict[str, Any]:
        return {name: plain(getattr(self, name)) for name in _NAMES}


_NAMES = [field.name for field in fields(VerdictRow)]
_ROWS = f"""
SELECT v.* FROM unnest(%(positions)s::int[]) WITH ORDINALITY p (position, rank), LATERAL (
    SELECT {", ".join(_NAMES)} FROM item_verdicts
    WHERE job_id = %(job)s AND position = p.position LIMIT 1
) v ORDER BY p.rank"""


def page(
    database: Database,
    job: str,
    wanted: VerdictFilter,
    *,
    after: int,
    before: int | None,
    limit: int,
) -> list[VerdictRow]:
    """In input order, the first rows after one position, or the last ones before another."""
    query = _pending(job, wanted) if wanted.status == "pending" else _judged(job, wanted)
    position = query.selected_columns[0]
    query = query.where(position > after).limit(limit)
    if before is None:
        query = query.order_by(position)
    else:
        query = query.where(position < before).order_by(position.desc())
    return rows_at(database, job, sorted(row.position for row in database.rows(query)))


def rows_at(database: Database, job: str, positions: list[int]) -> list[VerdictRow]:
    return [VerdictRow(*row) for row in database.run(_ROWS, job=job, positions=positions)]


def _pending(job: str, wanted: VerdictFilter) -> Select[Any]:
    judged = exists().where(verdicts.c.job_id == job, verdicts.c.position == items.c.position)
    query = select(items.c.position).where(items.c.job_id == job, ~judged)
    return query.where(_mentions(wanted.search)) if wanted.search else query


def _judged(job: str, wanted: VerdictFilter) -> Select[Any]:
    query = select(verdicts.c.position).where(verdicts.c.job_id == job, verdicts.c.current)
    field = wanted.field or ""
    asked = (
        ("status", wanted.status, ""),
        ("by", wanted.decided_by, field),
        ("answer", wanted.answer, field),
        ("passed", wanted.passed, ""),
        ("dimension", wanted.dimension, ""),
    )
    if tags := [storable(tag(job, *one)) for one in asked if one[1] is not None]:
        query = query.where(verdicts.c.tags.contains(tags))
    if wanted.severity:
        as_severe = SEVERITIES[SEVERITIES.index(wanted.severity) :]
        query = query.where(verdicts.c.tags.overlap([tag(job, "severity", s) for s in as_severe]))

    confidence: ColumnElement[Any] = verdicts.c.confidence
    if field:
        confidence = verdicts.c.fields[(field, "confidence")].astext.cast(Double)
    if wanted.min_confidence is not None:
        query = query.where(confidence >= wanted.min_confidence)
    if wanted.max_confidence is not None:
        query = query.where(confidence <= wanted.max_confidence)
    if wanted.search:
        query = query.join(items).where(_mentions(wanted.search, verdicts.c.answer))
    return query


def _mentions(words: str, *also: ColumnElement[Any]) -> ColumnElement[bool]:
    texts = (items.c.id, items.c.question, items.c.output, items.c.prompt, *also)
    return or_(*(text.icontains(storable(words), autoescape=True) for text in texts))
