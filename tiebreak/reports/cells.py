"""What a spreadsheet does to text, and how to keep it from doing so."""

import re
from typing import Any

import orjson

# Excel counts UTF-16 units.
CELL_LIMIT = 32_767
_PART = CELL_LIMIT - 200

# Leading apostrophes match too, so that the guard can be taken off again without doubt.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_SIGNED_NUMBER = re.compile(r"[+-](?:[0-9][0-9,]*(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?%?")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def guarded(text: str) -> str:
    """With an apostrophe first, if a spreadsheet would otherwise run it."""
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    return text[1:] if guarded(text[1:]) == text else text


def is_too_long(text: str) -> bool:
    return len(text) > CELL_LIMIT // 2 - 1 and len(text.encode("utf-16-le")) // 2 >= CELL_LIMIT


def parts(text: str) -> list[str]:
    """Pieces that each fit a cell, with room for a remark."""
    found, start = [], 0
    while start < len(text):
        units = text[start : start + _PART].encode("utf-16-le")[: 2 * _PART]
        found.append(units.decode("utf-16-le", "ignore"))
        start += len(found[-1])
    return found
