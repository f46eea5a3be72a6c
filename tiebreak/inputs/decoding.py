"""Bytes into text."""

import io
from collections.abc import Iterator
from typing import IO

from tiebreak.inputs.rows import MAX_ROW
from tiebreak.review.errors import InputError

_EXAMINED_BYTES = 32 * 2**20
# Unicode and the Windows code pages. Rarer candidates would win on short Western files.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"),
    *("cp932", "gb18030", "cp949", "big5"),
)


def open_text(file: IO[bytes], encoding: str | None) -> io.TextIOWrapper | None:
    """The file's text with every line ending as \\n, or None if it is not text."""
    import chardet

    encoding = (
        encoding
        or chardet.detect(
            file.read(_EXAMINED_BYTES),
            max_bytes=_EXAMINED_BYTES,
            include_encodings=_ENCODINGS,
            compat_names=False,
        )["encoding"]
    )
    file.seek(0)
    # The part that was not examined may go beyond ASCII.
    return io.TextIOWrapper(file, encoding.replace("ascii", "utf-8")) if encoding else None


def encoding_notes(text: io.TextIOWrapper, chosen: str | None) -> list[str]:
    if chosen or text.encoding.startswith("utf"):
        return []
    return [f"Read as {text.encoding}. If letters look wrong, set --encoding."]


def undecodable(error: UnicodeError) -> str:
    encoding = getattr(error, "encoding", "charmap").replace("charmap", "text in that encoding")
    return f"its bytes are not all {encoding}; name the right one, as in --encoding cp1252"


def lines(text: IO[str]) -> Iterator[str]:
    """From the start, and never holding more than one row's worth."""
    text.seek(0)
    line, number = text.readline(MAX_ROW).removeprefix("\ufeff"), 1
    while line:
        if len(line) >= MAX_ROW - 1:
            raise InputError(f"Line {number} is past the limit of {MAX_ROW:,} characters.")
        yield line
        line, number = text.readline(MAX_ROW), number + 1
