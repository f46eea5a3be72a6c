"""How an item ended, and why."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

Status = Literal["decided", "needs_review", "failed"]
Severity = Literal["low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high", "critical")


class FieldVerdict(TypedDict):
    answer: str
    confidence: float | None
    decided_by: str | None
    quote: str | None


class Flag(TypedDict):
    id: str
    critic: str
    dimension: str
    description: str
    severity: Severity
    quote: str
    # False when the critic quoted words that the output does not hold.
    quote_found: bool


class DismissedFlag(Flag):
    reason: str


class ConfirmedIssue(TypedDict):
    dimension: str
    severity: Severity
    description: str
    critics: list[str]
    flags: list[str]
    quotes: list[str]


class CriticReport(TypedDict):
    critic: str
    score: int | None
    confidence: float | None
    flags: list[Flag]
    error: str | None


@dataclass(slots=True)
class Verdict:
    status: Status
    decided_by: str | None = None
    # With named fields, a JSON object of each field's answer; `confidence` is then their lowest.
    answer: str | None = None
    confidence: float | None = None
    fields: dict[str, FieldVerdict] = field(default_factory=dict)
    passed: bool | None = None
    quality_score: int | None = None
    confirmed_issues: list[ConfirmedIssue] = field(default_factory=list)
    dismissed_flags: list[DismissedFlag] = field(default_factory=list)
    critics: list[CriticReport] = field(default_factory=list)
    # Why the item failed or needs review.
    error: str | None = None
    # Whether the first opinions differed: solvers' answers, or a critic's flag on an output.
    # None where there was no second opinion.
    disagreed: bool | None = None
    # Each comparison made: field, roles, answers and whether they were the same.
    comparisons: list[dict[str, Any]] = field(default_factory=list)
