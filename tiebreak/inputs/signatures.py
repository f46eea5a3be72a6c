"""Telling binary formats by their content, since pipes have no extension and others mislead."""

import zipfile
from typing import IO

_MAGIC = {
    b"%PDF-": "pdf",
    b"PAR1\x15": "parquet",
    b"\x1f\x8b\x08": "gzip",
    b"\xd0\xcf\x11\xe0": "xlsx",  # Excel before 2007, or any Office file with a password
}
_ZIP_MEMBERS = {"word/": "docx", "xl/": "xlsx", "content.xml": "xlsx"}


def binary_format(file: IO[bytes]) -> str | None:
    """Every kind of workbook counts as xlsx. Leaves the file at its start."""
    file.seek(0)
    head = file.read(8)
    found = next((name for magic, name in _MAGIC.items() if head.startswith(magic)), None)
    if head.startswith(b"PK\x03\x04"):
        members = unpacked_sizes(file)
        kinds = (
            kind for start, kind in _ZIP_MEMBERS.items() for m in members if m.startswith(start)
        )
        found = next(kinds, None)
    file.seek(0)
    return found


def unpacked_sizes(file: IO[bytes]) -> dict[str, int]:
    """The size of each member of a zip file. Empty for any other file."""
    try:
        with zipfile.ZipFile(file) as archive:
            return {member.filename: member.file_size for member in archive.infolist()}
    except zipfile.BadZipFile:
        return {}
    finally:
        file.seek(0)


def unpacked_xml(file: IO[bytes]) -> int:
    """What a parser would have to load: a small Office file can unpack to gigabytes."""
    return sum(size for name, size in unpacked_sizes(file).items() if "/media/" not in name)
