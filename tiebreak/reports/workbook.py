"""The xlsx export. Every cell is written with its type, so none is a formula or a link."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from tiebreak.models.verdicts import VerdictRow
from tiebreak.reports import cells
from tiebreak.reports.columns import Columns
from tiebreak.review.errors import InputError

VERDICTS_SHEET = "Verdicts"
SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_LONG_SHEET = "Long text"
_CONTINUED = f" [continued on the sheet {_LONG_SHEET}]"
# Text that Excel shows unchanged as a number: not 007, 1.50 or a card's sixteen digits.
_PLAIN_NUMBER = re.compile(r"(?!-0$)(?=.{1,11}$)-?(?:0|[1-9][0-9]*)(?:\.[0-9]*[1-9])?")
_LARGEST_EXACT = 10**15
_WIDE = ("answer", "question", "output", "prompt", "context", "confirmed_issues", "error", "text")


class _Sheets:
    """One table, on as many sheets as it needs."""

    def __init__(self, book: Workbook, name: str, header: Sequence[str]) -> None:
        self._book, self._name, self._header = book, name, header
        self._sheet: Any = None
        self._count = self._row = 0

    def start(self) -> None:
        self._count += 1
        name = self._name if self._count == 1 else f"{self._name} {self._count}"
        self._sheet, self._row = self._book.add_worksheet(name), 0
        self._sheet.freeze_panes(1, 1)
        self._sheet.autofilter(0, 0, SHEET_ROWS - 1, len(self._header) - 1)
        bold = self._book.add_format({"bold": True})
        for column, title in enumerate(self._header):
            width = 50 if title in _WIDE else min(40, max(12, len(title) + 4))
            self._sheet.set_column(column, column, width)
            self._write_text(column, title, bold)

    def add(self, values: Iterable[Any]) -> None:
        if not self._sheet or self._row == SHEET_ROWS - 1:
            self.start()
        self._row += 1
        for column, value in enumerate(values):
            if isinstance(value, str):
                self._write_text(column, value)
            elif isinstance(value, bool):
                self._sheet.write_boolean(self._row, column, value)
            elif value is not None:
                self._sheet.write_number(self._row, column, value)

    def _write_text(self, column: int, text: str, *style: Any) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and write it unescaped.
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:], *style)
        else:
            self._sheet.write_string(self._row, column, text, *style)


def write_workbook(rows: Iterable[VerdictRow], columns: Columns, out: BinaryIO) -> None:
    if len(columns.names) > _SHEET_COLUMNS:
        raise InputError(f"A sheet holds {_SHEET_COLUMNS:,} columns. Export this job as jsonl.")
    with tempfile.TemporaryDirectory() as scratch:
        # A zip file is finished by seeking, which `out` may not allow.
        path = Path(scratch, "verdicts.xlsx")
        book = Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        verdicts = _Sheets(book, VERDICTS_SHEET, columns.names)
        long_text = _Sheets(book, _LONG_SHEET, ("item", "column", "part", "text"))
        verdicts.start()
        for row in rows:
            values = [row.item, *map(_typed, columns.values(row)[1:])]
            for index, value in enumerate(values):
                if isinstance(value, str) and cells.is_too_long(value):
                    first, *rest = cells.parts(value)
                    values[index] = first + _CONTINUED
                    for number, part in enumerate(rest, 2):
                        long_text.add((row.item, columns.names[index], number, part))
            verdicts.add(values)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        with path.open("rb") as finished:
            shutil.copyfileobj(finished, out)


def _typed(value: Any) -> str | float | None:
    if isinstance(value, str):
        return float(value) if _PLAIN_NUMBER.fullmatch(value) else value
    if value is None or isinstance(value, float):
        return value
    return value if isinstance(value, int) and abs(value) < _LARGEST_EXACT else cells.as_text(value)
