"""A verdict as one flat row, for spreadsheets and data frames."""

from collections.abc import Sequence
from typing import Any

from tiebreak.models.summaries import plain
from tiebreak.models.verdicts import VerdictRow
from tiebreak.review.settings import JobSettings
from tiebreak.review.verdicts import SEVERITIES, ConfirmedIssue, Severity

_VERDICT = (
    *("item", "status", "decided_by", "answer", "confidence", "passed", "quality_score"),
    *("confirmed_issues", "dismissed_flags", "error", "input_tokens", "output_tokens"),
    *("cost_usd", "mode", "disagreed", "note"),
)
_OF_A_FIELD = ("answer", "confidence", "decided_by", "quote")
_INPUTS = {
    "question": ("question", "context", "reference"),
    "output": ("critics", "prompt", "output", "context", "reference"),
}


class Columns:
    """Ours first, then the user's own. One of theirs that has a name of ours gets a prefix."""

    def __init__(self, settings: JobSettings, metadata_columns: Sequence[str]) -> None:
        self._audits = settings.kind == "output"
        self._inputs = _INPUTS[settings.kind]
        self._metadata = metadata_columns
        if settings.has_named_fields:
            self._fields = {
                f"{field.name}.{part}": (field.name, part)
                for field in settings.fields
                for part in _OF_A_FIELD
            }
        else:
            field = settings.fields[0]
            self._fields = {"quote": (field.name, "quote")} if field.quote else {}
        ours = [*_VERDICT, *self._fields, *["worst_severity"] * self._audits, *self._inputs]
        self.names = [*ours, *_renamed(metadata_columns, ours)]

    def values(self, row: VerdictRow) -> list[Any]:
        values = [plain(getattr(row, name)) for name in _VERDICT]
        for name, part in self._fields.values():
            values.append(field.get(part) if (field := row.fields.get(name)) else None)
        if self._audits:
            values.append(worst_severity(row.confirmed_issues))
        values += [getattr(row, name) for name in self._inputs]
        return values + [row.metadata.get(name) for name in self._metadata]


def worst_severity(issues: Sequence[ConfirmedIssue]) -> Severity | None:
    return max((issue["severity"] for issue in issues), key=SEVERITIES.index, default=None)


def _renamed(theirs: Sequence[str], ours: Sequence[str]) -> list[str]:
    # Spreadsheets and SQL take names that differ in case for the same.
    reserved = {name.casefold() for name in ours}
    taken = reserved | {name.casefold() for name in theirs}
    names = []
    for name in theirs:
        if name.casefold() in reserved:
            while name.casefold() in taken:
                name = f"metadata.{name}"
            taken.add(name.casefold())
        names.append(name)
    return names
