"""JSON Lines, a JSON array, or objects one after another, told apart by content."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import IO, Any

from tiebreak.inputs.chat import is_chat
from tiebreak.inputs.decoding import lines
from tiebreak.inputs.names import fold
from tiebreak.inputs.objects import as_row
from tiebreak.inputs.rows import MAX_ROW, Record, RowError, Table
from tiebreak.inputs.values import TOO_DEEP, Numeral
from tiebreak.review.errors import InputError

# The standard decoder keeps numbers as typed and accepts NaN, which Python's own writers emit.
_decode = json.JSONDecoder(parse_float=Numeral, strict=False).raw_decode
_BLANK = " \t\n\ufeff\x1a"
_GAP = re.compile(f"[{_BLANK},]*")
_CHUNK = 2**20


def read_json(text: IO[str], expected: Collection[str], notes: list[str]) -> Table:
    text.seek(0)
    head = text.read(_CHUNK).lstrip(_BLANK)
    first, second, *_ = [*filter(str.strip, head.split("\n", 100)), "", ""]
    is_array = first.startswith("[") and not (second and isinstance(_parse(first), dict))
    spans_lines = first.startswith("{") and all(
        isinstance(_parse(line), RowError) or line[0] != "{" for line in (first, second)
    )
    if is_array or (spans_lines and second):
        table = Table(_values(text, is_array), "item")
    else:
        table = Table(_lines(text), "line")
    top = list(islice(table.records, 2))
    if not is_array and len(top) == 1 and isinstance(top[0][1], dict):
        return _unwrap(top[0][1], expected, notes)
    return Table(chain(top, table.records), table.unit)


def _lines(text: IO[str]) -> Iterator[Record]:
    for number, line in enumerate(lines(text), 1):
        if line := line.strip(_BLANK):
            yield number, _parse(line)


def _parse(line: str) -> dict[str, Any] | RowError:
    try:
        value, end = _decode(line)
    except (ValueError, RecursionError) as error:
        return RowError(_reason(error))
    if end < len(line) and line[end:].strip(_BLANK + ","):
        return RowError(f"it is not valid JSON: more follows the value, at column {end + 1}")
    return value if type(value) is dict else as_row(value)


def _values(text: IO[str], is_array: bool) -> Iterator[Record]:
    """Decodes one value at a time from a window on the file."""
    text.seek(0)
    window, start, number, inside = "", 0, 1, False
    while True:
        start = _GAP.match(window, start).end()  # type: ignore[union-attr]
        if is_array and window.startswith("]" if inside else "[", start):
            start, inside = start + 1, not inside
            continue
        try:
            value, start = _decode(window, start)
        except (ValueError, RecursionError) as error:
            window, start = window[start:], 0
            if len(window) < MAX_ROW and (more := text.read(max(_CHUNK, len(window)))):
                window += more
                continue
            if window or inside:
                raise _broken(number, window, error) from None
            return
        yield number, as_row(value)
        number += 1


def _broken(number: int, window: str, error: Exception) -> InputError:
    if not window:
        return InputError(f"The JSON array is cut off after item {number - 1}. Save it again.")
    if len(window) >= MAX_ROW:
        reason = f"it is not valid JSON, or is past the limit of {MAX_ROW:,} characters"
    elif isinstance(error, json.JSONDecodeError):
        reason = f"it is not valid JSON near {error.doc[max(0, error.pos - 30) : error.pos + 30]!r}"
    else:
        reason = _reason(error)
    return InputError(f"Item {number} cannot be read, nor any after it: {reason}.")


def _reason(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"it is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
    return TOO_DEEP if isinstance(error, RecursionError) else "it holds too long a number"


def _unwrap(lone: dict[str, Any], expected: Collection[str], notes: list[str]) -> Table:
    """A file of one object is one row, unless it only wraps the list of rows."""
    lists = {
        key: rows
        for key, rows in lone.items()
        if isinstance(rows, list) and rows and not is_chat(rows)
    }
    own = [value for key, value in lone.items() if fold(key) in expected and key not in lists]
    if lone and all(isinstance(value, dict) and "0" in value for value in lone.values()):
        raise InputError('The JSON holds columns, not rows. Save it with orient="records".')
    if not lists or any(isinstance(value, str) or is_chat(value) for value in own):
        return Table(iter([(1, lone)]), "item")
    if len(lists) > 1:
        lists = {key: rows for key, rows in lists.items() if isinstance(rows[0], dict)}
    if len(lists) != 1:
        raise InputError("The JSON holds several lists. Save the rows as one array of objects.")
    [(key, rows)] = lists.items()
    notes.append(f"Read the list under {key!r}.")
    return Table(enumerate(map(as_row, rows), 1), "item")
