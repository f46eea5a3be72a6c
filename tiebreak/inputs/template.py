"""A text with {column} places. Values are put in once, and never read as a template themselves."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from tiebreak.inputs.chat import as_prompt
from tiebreak.inputs.names import BRACED, find, listed
from tiebreak.inputs.rows import Row
from tiebreak.review.errors import InputError
from tiebreak.review.text import storable

_LATEX = r"\\[A-Za-z]{2,}(?:\{[^{}]*\})+"
_DOUBLED = r"(?<!\{)\{(?P<doubled>\{[\w .-]+\})\}"
_BRACES = re.compile(f"{_LATEX}|{_DOUBLED}|{BRACED.pattern}")
_WORD = re.compile(r"[^\W\d]\w{2,}")


class Template:
    def __init__(self, text: str, columns: Sequence[str]) -> None:
        text = storable(text)
        self._places: list[tuple[str, str]] = []
        literal, position = "", 0
        for match in _BRACES.finditer(text):
            literal += text[position : match.start()]
            position = match.end()
            if match[2] and (column := _column(match[2], columns, literal)):
                self._places.append((literal, column))
                literal = ""
            else:
                literal += match["doubled"] or match[0]
        self._end = literal + text[position:]
        self.columns = tuple(dict.fromkeys(column for _, column in self._places))
        if not self.columns:
            raise InputError(
                "--template names no column, so every item would be the same. Put one in single "
                f"braces, as {{column}}. The columns are {listed(columns)}."
            )

    def fill(self, row: Row) -> str:
        """Empty when every value is, since the template's own words are no item."""
        values = [(before, as_prompt(row.get(column))) for before, column in self._places]
        if not any(value.strip() for _, value in values):
            return ""
        return "".join(before + value for before, value in values) + self._end


def _column(name: str, columns: Sequence[str], before: str) -> str | None:
    """Braces around anything but a column are literal, unless they look like a misspelt one."""
    if column := find(name, columns):
        return column
    if before.endswith(("^", "_", "$")) or '"' in name:
        return None
    if _WORD.fullmatch(name) or get_close_matches(name, columns, cutoff=0.85):
        raise InputError(
            f"--template has {{{name}}}, but the columns are {listed(columns)}. "
            f"For literal braces, write {{{{{name}}}}}."
        )
    return None
