"""Verdicts as JSON Lines, CSV or a workbook, in memory that does not grow with the job."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO, Literal

import orjson

from tiebreak.models.verdicts import VerdictRow
from tiebreak.reports import cells
from tiebreak.reports.columns import Columns
from tiebreak.review.settings import JobSettings

StreamedFormat = Literal["jsonl", "csv"]
ExportFormat = Literal["jsonl", "csv", "xlsx"]

MEDIA_TYPES: dict[ExportFormat, str] = {
    "jsonl": "application/x-ndjson",
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_CHUNK_BYTES = 2**16
_CUT = " [cut to fit a cell; the xlsx and jsonl exports hold the whole text]"


def export(
    rows: Iterable[VerdictRow],
    settings: JobSettings,
    metadata_columns: Sequence[str],
    format: ExportFormat,
    out: BinaryIO,
) -> None:
    if format == "xlsx":
        from tiebreak.reports.workbook import write_workbook

        write_workbook(rows, Columns(settings, metadata_columns), out)
    else:
        out.writelines(export_chunks(rows, settings, metadata_columns, format))


def export_chunks(
    rows: Iterable[VerdictRow],
    settings: JobSettings,
    metadata_columns: Sequence[str],
    format: StreamedFormat,
) -> Iterator[bytes]:
    """The export's bytes, in pieces of whole rows."""
    if format == "csv":
        lines = _csv_lines(rows, Columns(settings, metadata_columns))
    else:
        lines = _json_lines(rows, settings)
    chunk = bytearray()
    for line in lines:
        chunk += line
        if len(chunk) >= _CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    if chunk:
        yield bytes(chunk)


def _json_lines(rows: Iterable[VerdictRow], settings: JobSettings) -> Iterator[bytes]:
    # With an `output` key, even a null one, an export of questions would be read back as an audit.
    unused = ("output", "prompt") if settings.kind == "question" else ("question",)
    for row in rows:
        values = row.to_json()
        for name in unused:
            del values[name]
        yield orjson.dumps(values, option=orjson.OPT_APPEND_NEWLINE)


def _csv_lines(rows: Iterable[VerdictRow], columns: Columns) -> Iterator[bytes]:
    buffer = io.StringIO()
    writer = csv.writer(buffer)

    def line(values: Sequence[Any]) -> str:
        buffer.seek(0)
        buffer.truncate()
        writer.writerow([v if v is None or type(v) is int else _csv_cell(v) for v in values])
        return buffer.getvalue()

    # Without the byte-order mark, Excel reads the file in a legacy encoding.
    yield line(columns.names).encode("utf-8-sig")
    for row in rows:
        yield line(columns.values(row)).encode()


def _csv_cell(value: Any) -> str:
    text = cells.as_text(value)
    # Excel spills a longer cell into new rows, where its text could start a formula.
    return cells.guarded(cells.parts(text)[0] + _CUT if cells.is_too_long(text) else text)
