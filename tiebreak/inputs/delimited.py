"""CSV, with whichever separator its header uses."""

import csv
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import IO, NamedTuple

from tiebreak.inputs.decoding import lines
from tiebreak.inputs.headers import HEADER_ROWS, Cells, Header, find_header, read_grid
from tiebreak.inputs.rows import MAX_ROW, RowError, Table

SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"


class Shape(NamedTuple):
    header: Header
    separator: str
    spaced: bool


def find_shape(text: IO[str], separators: str, expected: Collection[str]) -> Shape | None:
    """None for a file with nothing in it."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
    shapes = []
    for separator in separators:
        rows = islice(_cells(lines(text), separator, spaced=False), HEADER_ROWS)
        top = [[] if isinstance(cells, RowError) else cells for cells in rows]
        if header := find_header(top, expected):
            first, *rest = top[header.position]
            spaced = bool(rest) and not first.startswith(" ") and all(c[:1] == " " for c in rest)
            # Under a lone name, commas are part of the text.
            shapes.append(Shape(header, separator if rest else _NO_SEPARATOR, spaced))
    return max(shapes, key=_likelihood, default=None)


def read_delimited(text: IO[str], shape: Shape | None, notes: list[str]) -> Table:
    if not shape:
        return Table(iter(()))
    return read_grid(_cells(lines(text), shape.separator, shape.spaced), shape.header, notes)


def _likelihood(shape: Shape) -> tuple[int, bool, int, int]:
    recognised, width, position = shape.header
    return recognised, width > 1, -position, width


def _cells(source: Iterable[str], separator: str, spaced: bool) -> Iterator[Cells | RowError]:
    # Strict, or a quote left open would swallow the rows below it.
    reader = csv.reader(source, delimiter=separator, skipinitialspace=spaced, strict=True)
    while True:
        try:
            yield from reader
        except csv.Error as error:
            if "limit" in str(error):
                yield RowError(f"a cell is past the limit of {MAX_ROW:,} characters")
            else:
                yield RowError('a quoted cell is not closed properly; inside one, write " as ""')
        else:
            return
