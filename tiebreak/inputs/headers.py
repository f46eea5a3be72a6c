"""Finding the header in a grid of cells, and naming the cells below it."""

import re
from collections.abc import Collection, Iterator, Sequence
from statistics import median_low
from typing import Any, NamedTuple

from tiebreak.inputs.names import KNOWN, fold
from tiebreak.inputs.rows import Record, RowError, Table
from tiebreak.review.errors import InputError

HEADER_ROWS = 50
_NUMBER = re.compile(r"[\d.,]+")
_LONGEST_NAME = 300
_FENCE = ["```"]

Cells = list[Any]


class Header(NamedTuple):
    recognised: int
    width: int
    position: int


def find_header(top: Sequence[Cells], expected: Collection[str]) -> Header | None:
    """The first row with an expected name or, failing that, the first as wide as the data."""
    rows = {index: names for index, cells in enumerate(top) if (names := _filled(cells))}
    if not rows:
        return None
    usual = median_low(len(names) for names in list(rows.values())[len(rows) // 2 :])
    first = next(index for index, names in rows.items() if len(names) >= usual)
    best = Header(0, len(rows[first]), first)
    for index, names in rows.items():
        folded = {fold(name) for name in names if len(name) <= _LONGEST_NAME}
        found = Header(sum(name in expected for name in folded), len(names), index)
        # Further down, a row of data may hold a word such as "input".
        if index > first and (len(folded) < len(names) or any(map(_NUMBER.fullmatch, names))):
            continue
        # A title such as "Questions" gives way to a wider header, but a header never to its data.
        is_title = best.width < usual and best.width < found.width
        if found.recognised and (is_title or not best.recognised):
            best = found
    return best


def read_grid(grid: Iterator[Cells | RowError], header: Header, notes: list[str]) -> Table:
    """Rows are numbered as a spreadsheet numbers them."""
    above = [next(grid) for _ in range(header.position + 1)]
    cells = above.pop()
    if isinstance(cells, RowError):
        raise InputError(f"The header cannot be read: {cells}.")
    if any(isinstance(row, RowError) or _filled(row) for row in above):
        notes.append(f"The header is row {header.position + 1}; the rows above it were skipped.")
    names = unique_names([str(cell) for cell in cells])
    unnamed = [name for name, cell in zip(names, cells, strict=True) if not str(cell).strip()]
    records = _records(grid, header.position + 2, cells, names, unnamed)
    return Table(records, "row", [name for name in names if name not in unnamed])


def unique_names(cells: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = " ".join(cell.replace("\ufeff", "").split()) or f"column {number}"
        if name in names and fold(name) in KNOWN:
            raise InputError(f"Two columns are named {name!r}. Rename one of them.")
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)


def _records(
    grid: Iterator[Cells | RowError],
    start: int,
    header: Cells,
    names: list[str],
    unnamed: list[str],
) -> Iterator[Record]:
    width = len(names)
    for number, cells in enumerate(grid, start):
        if isinstance(cells, RowError):
            yield number, cells
            continue
        if not (cells and str(cells[0]).strip()) and not _filled(cells):
            continue
        # Files joined end to end repeat their header, and one copied from a chat ends in a fence.
        if (cells == header and width > 1) or cells == _FENCE:
            continue
        if len(cells) != width:
            if _filled(cells[width:]):
                reason = f"it has {len(cells)} cells under a header of {width}"
                yield number, RowError(f"{reason}; put quotes around text that holds the separator")
                continue
            cells = cells[:width] + [""] * (width - len(cells))
        row = dict(zip(names, cells))  # noqa: B905 (the lengths were just made equal)
        for name in unnamed:
            if row[name] == "":
                del row[name]
        yield number, row


def _filled(cells: Cells) -> list[str]:
    return [text for cell in cells if (text := str(cell).strip())]
