"""Workbooks: xlsx, and the other kinds that calamine reads."""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import IO, TYPE_CHECKING

from tiebreak.inputs.headers import HEADER_ROWS, Cells, find_header, read_grid
from tiebreak.inputs.names import find, listed
from tiebreak.inputs.rows import Table
from tiebreak.inputs.signatures import unpacked_sizes, unpacked_xml
from tiebreak.inputs.values import FailedFormula, whole
from tiebreak.review.errors import InputError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

MAX_UNPACKED = 1_000_000_000


def read_workbook(
    file: IO[bytes], wanted: str | None, expected: Collection[str], notes: list[str]
) -> Table:
    # calamine does not report the merged cells of an OpenDocument file.
    merges = "content.xml" not in unpacked_sizes(file)
    sheets = _load(file, wanted, merges)
    headers = {
        name: header
        for name, sheet in sheets.items()
        if (header := find_header(list(islice(_grid(sheet, merges), HEADER_ROWS)), expected))
    }
    if not headers:
        return Table(iter(()))
    likely = [name for name, header in headers.items() if header.recognised] or list(headers)
    if len(likely) > 1:
        raise InputError(
            f"The items could be on any of {listed(likely)}. Choose with --sheet NAME."
        )
    [name] = likely
    if others := [other for other in headers if other != name]:
        notes.append(f"Read the sheet {name!r}, not {listed(others)}. --sheet chooses another.")
    return read_grid(_grid(sheets[name], merges), headers[name], notes)


def _load(file: IO[bytes], wanted: str | None, merges: bool) -> dict[str, "CalamineSheet"]:
    """The sheet that the user named, or all visible ones."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    if unpacked_xml(file) > MAX_UNPACKED:
        raise InputError("The workbook unpacks to more than 1 GB. Save it as CSV.")
    try:
        with CalamineWorkbook.from_filelike(file) as book:
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            if wanted:
                if not (name := find(wanted, book.sheet_names)):
                    raise InputError(f"--sheet {wanted!r} is none of {listed(book.sheet_names)}.")
                names = [name]
            return {name: book.get_sheet_by_name(name, load_merged_cells=merges) for name in names}
    except CalamineError as error:
        raise InputError(
            f"The file cannot be read as a workbook ({error}). "
            "Save it again as xlsx or CSV, without a password."
        ) from None


def _grid(sheet: "CalamineSheet", merges: bool) -> Iterator[Cells]:
    """A cell that is merged down several rows gives its value to each."""
    from python_calamine import CellError

    if not sheet.start:
        return
    left = sheet.start[1]
    carried: dict[int, list[int]] = {}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for index in range(top + 1, min(bottom, sheet.total_height) + 1):
            carried.setdefault(index, []).append(column - left)
    above: Cells = []
    rows: Iterator[Cells] = sheet.iter_rows(preserve_errors=True)
    for index, row in enumerate(rows):
        cells = [FailedFormula(c.value) if type(c) is CellError else _typed(c) for c in row]
        for column in carried.get(index, ()):
            if 0 <= column < len(above):
                cells[column] = above[column]
        yield cells
        above = cells


def _typed(cell: object) -> object:
    if type(cell) is float:
        return whole(cell)
    return cell.replace("\r\n", "\n") if type(cell) is str else cell
