"""Opening a path, and choosing its reader by content, --format or extension."""

import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO

from tiebreak.inputs.decoding import encoding_notes, lines, open_text, undecodable
from tiebreak.inputs.delimited import SEPARATORS, find_shape, read_delimited
from tiebreak.inputs.documents import read_document
from tiebreak.inputs.folders import read_folder
from tiebreak.inputs.json_rows import read_json
from tiebreak.inputs.names import expected_names, listed
from tiebreak.inputs.options import Format, InputOptions
from tiebreak.inputs.parquet import read_parquet
from tiebreak.inputs.rows import FILE, TEXT, Record, Table
from tiebreak.inputs.sheets import read_workbook
from tiebreak.inputs.signatures import binary_format
from tiebreak.review.errors import InputError

STANDARD_INPUT = "-"
MAX_UNPACKED_BYTES = 2 * 10**9

_EXTENSIONS: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
}
_VAGUE_EXTENSIONS = ("", ".txt", ".dat", ".xls", ".xlsx")
_JSON_START = re.compile(r'[\s\ufeff]*(\[\s*(\[\s*)?[{\]]|\{\s*"|\[\s*"(?:[^"\\]|\\.)*"\s*[,\]])')


def read_path(source: str, options: InputOptions, notes: list[str]) -> Table:
    if not source:
        raise InputError("The path is empty. Name a file or a folder.")
    path = Path(source).expanduser() if source.startswith("~/") else Path(source)
    with _explained(source), ExitStack() as stack:
        if source != STANDARD_INPUT and path.is_dir():
            return read_folder(path, options.encoding, notes)
        file = _open(path, stack)
        table = _read(file, Path(path.name.removesuffix(".gz")), options, notes, stack)
        records = _closing(table.records, stack.pop_all(), source)
        # Once started, the generator closes the file even if it is dropped unread.
        return replace(table, records=chain(list(islice(records, 1)), records))


def _open(path: Path, stack: ExitStack) -> IO[bytes]:
    """Readers look ahead and rewind, so a pipe or a gzip stream is first copied to disk."""
    file: IO[bytes]
    if str(path) != STANDARD_INPUT:
        file = stack.enter_context(path.open("rb"))
    elif sys.stdin.isatty():
        raise InputError("Nothing is piped to standard input. Pipe a file in, or name one.")
    else:
        file = sys.stdin.buffer
    if str(path) == STANDARD_INPUT or not file.seekable():
        file = _spool(file, stack)
    return _unpack(file, path, stack) if binary_format(file) == "gzip" else file


def _unpack(file: IO[bytes], path: Path, stack: ExitStack) -> IO[bytes]:
    import gzip
    import zlib

    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    try:
        with gzip.open(file) as stream:
            while chunk := stream.read(2**20):
                if copy.tell() + len(chunk) > MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"{path} unpacks to more than {MAX_UNPACKED_BYTES / 10**9:g} GB, which is "
                        "past the limit for a gzipped file. Unpack it yourself, or split it."
                    )
                copy.write(chunk)
    except (EOFError, zlib.error):
        raise InputError(f"{path} is a damaged or unfinished gzip file.") from None
    copy.seek(0)
    return copy


def _spool(stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def _read(
    file: IO[bytes], name: Path, options: InputOptions, notes: list[str], stack: ExitStack
) -> Table:
    expected = expected_names(options)
    extension = name.suffix.lower()
    is_document = extension in (".pdf", ".docx", ".doc", ".odt")
    chosen = options.format or ("document" if is_document else binary_format(file))
    if chosen == "xlsx":
        return read_workbook(file, options.sheet, expected, notes)
    if chosen == "parquet":
        return read_parquet(file)
    if chosen in ("document", "pdf", "docx"):
        return _document(file, name, options, notes)
    text = open_text(file, options.encoding)
    if text is None:
        raise InputError(
            f"{name} is not text, a workbook, Parquet, PDF or DOCX. "
            "If it is text with control characters, say so with --encoding utf-8."
        )
    stack.enter_context(text)
    if not chosen:
        chosen = "json" if _JSON_START.match(text.read(2**16)) else _EXTENSIONS.get(extension)
    if not chosen and extension not in _VAGUE_EXTENSIONS:
        return _document(file, name, options, notes)
    notes += encoding_notes(text, options.encoding)
    if chosen in ("json", "jsonl"):
        return read_json(text, expected, notes)
    if chosen == "lines":
        numbered = enumerate(lines(text), 1)
        return Table(((n, {TEXT: line.strip()}) for n, line in numbered if line.strip()), "line")
    separators = "\t" + SEPARATORS if chosen == "tsv" else SEPARATORS
    shape = find_shape(text, separators, expected)
    table = read_delimited(text, shape, notes)
    if shape and not shape.header.recognised and (not chosen or shape.header.width == 1):
        raise InputError(
            "No header with a known column was found. If each line is an item, add --format lines. "
            "If the whole text is one item, add --format document. If it is a table, name one of "
            f"{listed(table.header)} with --question COLUMN or --output COLUMN."
        )
    return table


def _document(file: IO[bytes], name: Path, options: InputOptions, notes: list[str]) -> Table:
    row = read_document(file, str(name), options.encoding, notes)
    if row is None:
        raise InputError(f"{name} is not text, PDF or DOCX.")
    notes.append("Read as one document. If it holds many items, set --format.")
    return Table(iter([(str(name), row)]), FILE, (FILE, TEXT))


def _closing(records: Iterator[Record], stack: ExitStack, source: str) -> Iterator[Record]:
    with _explained(source), stack:
        yield from records


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {source[:200]}: {error.strerror or error}.") from None
    except UnicodeError as error:
        raise InputError(f"Cannot read {source}: {undecodable(error)}.") from None
