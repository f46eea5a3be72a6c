"""One file as one text: PDF, DOCX, or anything that is text already."""

from pathlib import PurePath
from typing import IO

from tiebreak.inputs.decoding import encoding_notes, open_text, undecodable
from tiebreak.inputs.pdf import read_pdf
from tiebreak.inputs.rows import FILE, MAX_CHARACTERS, TEXT, TOO_LONG, Row, RowError
from tiebreak.inputs.signatures import binary_format
from tiebreak.inputs.word import read_docx

# Documents that a review would miss if they were passed over like pictures.
_UNREAD = (".doc", ".odt", ".rtf", ".pages", ".ppt", ".pptx", ".xls", ".xlsx", ".ods", ".msg")


def read_document(
    file: IO[bytes], name: str, encoding: str | None, notes: list[str]
) -> Row | RowError | None:
    """None for a file that is no document, such as a picture."""
    extension, binary = PurePath(name).suffix.lower(), binary_format(file)
    try:
        if "pdf" in (binary, extension[1:]):
            text = read_pdf(file)
        elif "docx" in (binary, extension[1:]):
            text = read_docx(file)
        elif extension in _UNREAD:
            raise RowError(f"{extension} files are not read as documents; save it as PDF or DOCX")
        elif (plain := _plain(file, name, encoding, notes)) is None:
            return None
        else:
            text = plain
    except RowError as error:
        return error.with_traceback(None)
    return RowError(TOO_LONG) if len(text) > MAX_CHARACTERS else {FILE: name, TEXT: text.rstrip()}


def _plain(file: IO[bytes], name: str, encoding: str | None, notes: list[str]) -> str | None:
    if (text := open_text(file, encoding)) is None:
        return None
    notes += [f"{name}: {note}" for note in encoding_notes(text, encoding)]
    try:
        return text.read(MAX_CHARACTERS + 2).removeprefix("\ufeff")
    except UnicodeError as error:
        raise RowError(undecodable(error)) from None
    finally:
        text.detach()
