"""A cell's value as text for a model, or as JSON for Postgres."""

import math
from base64 import b64encode
from collections.abc import Mapping
from datetime import date, time
from typing import Any

import orjson

from tiebreak.inputs.rows import MAX_DEPTH, RowError
from tiebreak.review.text import storable

TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"
_EXACT_FLOATS = 2**53


class Numeral(str):
    """A JSON number as it was typed: `1.50` is not `1.5` in an id or a reference."""

    __slots__ = ()


class FailedFormula(str):
    """A spreadsheet's error value, such as #REF!."""

    __slots__ = ()


def as_text(value: object) -> str:
    """A missing value is empty, and a list or an object is its JSON."""
    if type(value) is str:
        return value if value.isascii() and "\0" not in value else storable(value)
    if type(value) is Numeral:
        return str(value)
    if type(value) is FailedFormula:
        raise RowError(f"a formula gave {value}")
    plain = as_json(value)
    if plain is None:
        return ""
    if isinstance(plain, float):
        return str(whole(plain))
    return plain if isinstance(plain, str) else orjson.dumps(plain).decode()


def as_json(value: Any, depth: int = 0) -> Any:
    """What JSON cannot hold exactly becomes text; NaN becomes null."""
    if type(value) is str and value.isascii() and "\0" not in value:
        return value
    if isinstance(value, str):
        return _number(value) if type(value) is Numeral else storable(str.__str__(value))
    if value is None or type(value) is bool:
        return value
    if isinstance(value, int):
        return int(value) if -(2**63) <= value < 2**64 else str(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None if math.isnan(value) else str(value)
    if depth >= MAX_DEPTH:
        raise RowError(TOO_DEEP)
    if isinstance(value, list | tuple | set | frozenset):
        return [as_json(part, depth + 1) for part in value]
    if isinstance(value, Mapping):
        return {as_text(key): as_json(part, depth + 1) for key, part in value.items()}
    return as_json(_simpler(value), depth + 1)


def whole(number: float) -> float | int:
    """Spreadsheets and data frames keep 7 as 7.0."""
    return int(number) if number.is_integer() and abs(number) <= _EXACT_FLOATS else number


def _number(typed: Numeral) -> float | str:
    number = float(typed)
    return number if math.isfinite(number) else str(typed)


def _simpler(value: Any) -> object:
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | bytearray):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return b64encode(value).decode()
    return value.tolist() if hasattr(value, "tolist") else str(value)
