"""Plain columns for a terminal, streamed: the first rows set the widths."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from rich.cells import cell_len, set_cell_size

from tiebreak.models.verdicts import VerdictRow
from tiebreak.reports.judging import explain
from tiebreak.reports.wording import one_line
from tiebreak.review.settings import JobSettings

_MEASURED_ROWS = 500
_GAP = "  "
_NARROWEST = 12
_LONGEST_CELL = 200


def table(
    header: Sequence[str], rows: Iterable[Sequence[str]], width: int | None = None
) -> Iterator[str]:
    """Cells are cut to fit `width`, but never the first of a row: other commands take it."""
    lines = ([one_line(cell) for cell in row] for row in chain([header], rows))
    first = list(islice(lines, _MEASURED_ROWS))
    widths = [max(map(cell_len, column)) for column in zip(*first, strict=True)]
    squeezed = set()
    while width and sum(widths) + len(_GAP) * (len(widths) - 1) > width:
        widest = max(range(1, len(widths)), key=widths.__getitem__)
        if widths[widest] <= _NARROWEST:
            break
        widths[widest] -= 1
        squeezed.add(widest)
    for line in chain(first, lines):
        fitted = [_fit(cell, widths[n], n in squeezed) for n, cell in enumerate(line)]
        yield _GAP.join(fitted).rstrip()


def verdict_table(
    rows: Iterable[VerdictRow], settings: JobSettings, width: int | None
) -> Iterator[str]:
    if settings.kind == "output":
        header = ["item", "result", "score", "decided by", "issues"]
        return table(header, map(_audited, rows), width)
    if settings.has_named_fields:
        header = ["item", "status", "field", "answer", "confidence", "decided by"]
        return table(header, (line for row in rows for line in _by_field(row, settings)), width)
    header = ["item", "status", "answer", "confidence", "decided by", "question"]
    return table(header, map(_answered, rows), width)


def _fit(cell: str, width: int, cut: bool) -> str:
    spare = width - cell_len(cell)
    return set_cell_size(cell, width - 1) + "…" if cut and spare < 0 else cell + " " * spare


def _confidence(confidence: float | None) -> str:
    return "" if confidence is None else f"{confidence:.2f}"


def _brief(text: str | None) -> str:
    return one_line(text or "", _LONGEST_CELL)


def _answered(row: VerdictRow) -> list[str]:
    answer = _brief(f"({row.error})" if row.answer is None and row.error else row.answer)
    decision = [_confidence(row.confidence), row.decided_by or ""]
    return [row.item, row.status, answer, *decision, _brief(row.question)]


def _by_field(row: VerdictRow, settings: JobSettings) -> Iterator[list[str]]:
    lead = [row.item, row.status]
    if not row.fields:
        yield [*lead, "", _brief(row.error and f"({row.error})"), "", ""]
        return
    for name in (each.name for each in settings.fields):
        field = row.fields[name]
        decision = [_confidence(field["confidence"]), field["decided_by"] or ""]
        yield [*lead, name, _brief(field["answer"]), *decision]
        lead = ["", ""]


def _audited(row: VerdictRow) -> list[str]:
    result = ("passed" if row.passed else "not passed") if row.status == "decided" else row.status
    score = "" if row.quality_score is None else str(row.quality_score)
    return [row.item, result, score, row.decided_by or "", _brief("; ".join(explain(row)))]
