"""Reading verdicts, a page at a time, from the `item_verdicts` view."""

from dataclasses import dataclass, fields
from decimal import Decimal
from typing import Any, Literal

from sqlalchemy import ColumnElement, Double, Select, any_, func, or_, select

from tiebreak.models.database import Database
from tiebreak.models.summaries import plain
from tiebreak.models.tables import items, jobs, open_items, verdicts
from tiebreak.models.tags import confidence_tags, tag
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
    status: Literal[Status, "pending"] | None = None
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
        return {name: getattr(self, name) for name in _NAMES} | {"cost_usd": plain(self.cost_usd)}


_NO_POSITION = 2**31 - 1
_NEARBY_A_ROW = 300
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
    backwards = before is not None
    low, high = after, _NO_POSITION if before is None else before

    def nearest(query: Select[Any], low: int, high: int, *, by_index: bool = False) -> set[int]:
        position = query.selected_columns[0]
        query = query.where(position > low, position < high)
        if by_index:
            # With no order or limit to tempt it, the planner takes the filter's own index.
            position = query.cte().prefix_with("MATERIALIZED").c.position
            query = select(position)
        query = query.order_by(position.desc() if backwards else position).limit(limit)
        return {row.position for row in database.rows(query)}

    if wanted.status == "pending":
        found = {p for query in _pending(job, wanted) for p in nearest(query, low, high)}
    else:
        # Common rows are soonest found by reading on, and rare ones through an index. The planner
        # cannot tell which: it takes two common conditions to be common together.
        query, reach = _judged(job, wanted), _NEARBY_A_ROW * limit
        nearby = (max(low, high - reach), high) if backwards else (low, min(high, low + reach))
        found = nearest(query, *nearby)
        if len(found) < limit:
            query = query.where(*_indexed_confidence(job, wanted))
            found = nearest(query, low, high, by_index=not wanted.search)
    return rows_at(database, job, sorted(sorted(found, reverse=backwards)[:limit]))


def rows_at(database: Database, job: str, positions: list[int]) -> list[VerdictRow]:
    return [VerdictRow(*row) for row in database.run(_ROWS, job=job, positions=positions)]


def _pending(job: str, wanted: VerdictFilter) -> list[Select[Any]]:
    """Items not yet started, then open ones, so that one that starts in between is not missed."""
    if wanted.model_dump(exclude={"status", "field", "search"}, exclude_none=True):
        return []
    started = select(jobs.c.started).where(jobs.c.id == job).scalar_subquery()
    opened = select(open_items.c.position).where(open_items.c.job_id == job).scalar_subquery()
    # A retried item keeps its verdict, and a person may decide any item of a cancelled job.
    verdict = select(verdicts.c.id).where(
        verdicts.c.job_id == job, verdicts.c.position == items.c.position
    )
    query = select(items.c.position).where(
        items.c.job_id == job, verdict.limit(1).scalar_subquery().is_(None)
    )
    if wanted.search:
        query = query.where(_mentions(wanted.search))
    return [
        query.where(items.c.position > started),
        query.where(items.c.position == any_(func.array(opened))),
    ]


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


def _indexed_confidence(job: str, wanted: VerdictFilter) -> list[ColumnElement[bool]]:
    """A looser form of the bounds on a named field's confidence, which the tags' index serves."""
    least, most = wanted.min_confidence, wanted.max_confidence
    if not wanted.field or (least is None and most is None):
        return []
    tags = confidence_tags(job, wanted.field, least or 0, 1 if most is None else most)
    return [verdicts.c.tags.overlap(tags)]


def _mentions(words: str, *also: ColumnElement[Any]) -> ColumnElement[bool]:
    texts = (items.c.id, items.c.question, items.c.output, items.c.prompt, *also)
    return or_(*(text.icontains(storable(words), autoescape=True) for text in texts))
