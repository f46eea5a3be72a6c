"""One file as one text: PDF, DOCX, or anything that is text already."""

import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import PurePath
from typing import IO, Any

from tiebreak.inputs.decoding import encoding_notes, open_text, undecodable
from tiebreak.inputs.rows import FILE, MAX_CHARACTERS, TEXT, Row, RowError
from tiebreak.inputs.signatures import binary_format, unpacked_xml

MAX_UNPACKED = 100_000_000
# docx2python's own marks, which a model would copy into its quotes.
_NOTE_MARK = re.compile(r"----(footnote|endnote)(\d+)----")
_NOTE = re.compile(r"^(footnote|endnote)(\d+)\)\t *", re.MULTILINE)
_TOO_LONG = f"its text is past the limit of {MAX_CHARACTERS:,} characters; split it"
# Documents that a review would miss if they were passed over like pictures.
_UNREAD = (".doc", ".odt", ".rtf", ".pages", ".ppt", ".pptx", ".xls", ".xlsx", ".ods", ".msg")


def read_document(
    file: IO[bytes], name: str, encoding: str | None, notes: list[str]
) -> Row | RowError | None:
    """None for a file that is no document, such as a picture."""
    extension, binary = PurePath(name).suffix.lower(), binary_format(file)
    try:
        if "pdf" in (binary, extension[1:]):
            text = _pdf(file)
        elif "docx" in (binary, extension[1:]):
            text = _docx(file)
        elif extension in _UNREAD:
            raise RowError(f"{extension} files are not read as documents; save it as PDF or DOCX")
        elif (plain := _plain(file, name, encoding, notes)) is None:
            return None
        else:
            text = plain
    except RowError as error:
        return error.with_traceback(None)
    return RowError(_TOO_LONG) if len(text) > MAX_CHARACTERS else {FILE: name, TEXT: text}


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


def _pdf(file: IO[bytes]) -> str:
    import pypdfium2

    pages, length = [], 0
    try:
        with pypdfium2.PdfDocument(file) as pdf:
            pdf.init_forms()
            for number in range(len(pdf)):
                pages.append(_page_text(pdf, number))
                if (length := length + len(pages[-1])) > MAX_CHARACTERS:
                    raise RowError(_TOO_LONG)
    except pypdfium2.PdfiumError:
        raise RowError("the PDF is damaged or needs a password") from None
    if blank := [str(number) for number, text in enumerate(pages, 1) if not text]:
        which = ", ".join(blank[:10]) + (f" and {len(blank) - 10} more" if blank[10:] else "")
        raise RowError(f"no text on page {which}; run OCR on scans, and remove blank pages")
    return "\n\n".join(pages)


def _page_text(pdf: Any, number: int) -> str:
    if pdf.formenv:
        # What was typed into a form becomes page text once flattened and loaded again.
        form = pdf[number]
        form.flatten()
        form.close()
    page = pdf[number]
    text: str = page.get_textpage().get_text_bounded()
    page.close()
    # PDFium marks a hyphen at the end of a line with U+0002.
    return text.replace("\r\n", "\n").replace("\x02", "-\n").strip()


def _docx(file: IO[bytes]) -> str:
    from docx2python import docx2python

    if unpacked_xml(file) > MAX_UNPACKED:
        raise RowError("it unpacks to more than 100 MB; split it")
    try:
        with docx2python(BytesIO(file.read()), duplicate_merged_cells=False) as docx:
            # With tracked changes, moved text is also still in its old place.
            body = docx.docx_reader.file_of_type("officeDocument").root_element
            for moved in body.findall(".//{*}moveFrom"):
                moved.clear()
            parts = (docx.header, docx.body, docx.footnotes, docx.endnotes, docx.footer)
            text = "\n".join(line for part in parts for line in _docx_lines(part) if line.strip())
    except Exception:  # A damaged file fails in the zip reader, in lxml or in the library itself.
        raise RowError("the DOCX file is damaged or needs a password") from None
    return _NOTE.sub(r"[\1 \2] ", _NOTE_MARK.sub(r"[\1 \2]", text))


def _docx_lines(tables: list[list[list[list[str]]]]) -> Iterator[str]:
    """Running text comes as a table of one cell."""
    for table in tables:
        for row in table:
            if len(row) == 1:
                yield from row[0]
            else:
                yield " | ".join(" ".join(cell) for cell in row)
