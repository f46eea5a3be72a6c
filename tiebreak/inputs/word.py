"""A Word file's text, with its numbering, tables and notes, and tracked changes accepted."""

import re
import zipfile
from collections.abc import Iterator
from io import BytesIO
from typing import IO

from tiebreak.inputs.rows import RowError
from tiebreak.inputs.signatures import unpacked_xml

_MAX_UNPACKED = 100_000_000
_RELATIONS = {"r": "http://schemas.openxmlformats.org/officeDocument/2006/relationships"}
# docx2python's own marks, which a model would copy into its quotes.
_NOTE_MARK = re.compile(r"----(footnote|endnote)(\d+)----")
_NOTE = re.compile(r"^(footnote|endnote)(\d+)\)\t *", re.MULTILINE)


def read_docx(file: IO[bytes]) -> str:
    from docx2python import docx2python

    if unpacked_xml(file) > _MAX_UNPACKED:
        raise RowError("it unpacks to more than 100 MB; split it")
    try:
        with docx2python(_prepared(file), duplicate_merged_cells=False) as docx:
            parts = (docx.header, docx.body, docx.footnotes, docx.endnotes, docx.footer)
            text = "\n".join(line for part in parts for line in _lines(part) if line.strip())
    except Exception:  # A damaged file fails in the zip reader, in lxml or in the library itself.
        raise RowError("the DOCX file is damaged or needs a password") from None
    return _NOTE.sub(r"[\1 \2] ", _NOTE_MARK.sub(r"[\1 \2]", text))


def _prepared(file: IO[bytes]) -> BytesIO:
    """docx2python reads moved text in both places, and needs a namespace that is optional."""
    from lxml import etree

    copy = BytesIO()
    with zipfile.ZipFile(file) as source, zipfile.ZipFile(copy, "w") as target:
        for name in source.namelist():
            if not name.endswith((".xml", ".rels")):
                continue
            root = etree.fromstring(source.read(name))
            etree.strip_elements(root, "{*}moveFrom")
            kept = [*filter(None, root.nsmap), *_RELATIONS]
            etree.cleanup_namespaces(root, top_nsmap=_RELATIONS, keep_ns_prefixes=kept)
            target.writestr(name, etree.tostring(root))
    return copy


def _lines(tables: list[list[list[list[str]]]]) -> Iterator[str]:
    """Running text comes as a table of one cell."""
    for table in tables:
        for row in table:
            if len(row) == 1:
                yield from row[0]
            else:
                yield " | ".join(" ".join(cell) for cell in row)
