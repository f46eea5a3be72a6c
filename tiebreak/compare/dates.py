"""Dates and times of day, read only where they have one meaning."""

import re
from datetime import date

Moment = tuple[str, int | None, int | None, int | None]

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_NAMES.split(), 1)
    for spelling in (name, name[:3])
} | {"sept": 9}

_YEAR = r"(?P<year>\d{4})"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_GAP = r"(?: ?, ?|[ -])"
_DATES = [
    re.compile(rf"(?:on |in )?(?:the )?{form}")
    for form in (
        rf"{_YEAR}(?P<mark>[-/])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"{_YEAR}[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",
        rf"{_MONTH} {_DAY}(?:{_GAP}{_YEAR})?",
        rf"{_DAY}(?: day of | of |[ -]){_MONTH}(?:{_GAP}{_YEAR})?",
        rf"{_MONTH}(?: of |{_GAP}){_YEAR}",
    )
]
_DIGITS_ONLY = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})")
_TIME = re.compile(r"(?:at )?(\d\d?)(?::([0-5]\d))?(?::([0-5]\d))? ?(?:([ap])\.?m\.?)?")


def moment(answer: str) -> Moment | None:
    """A value that is equal for two spellings of one date or time, at one precision."""
    if len(answer) > 50:
        return None
    answer = answer.lower()
    if time := _TIME.fullmatch(answer):
        return _time(time)
    if digits := _DIGITS_ONLY.fullmatch(answer):
        first, second, year = int(digits[1]), int(digits[3]), int(digits[4])
        if first != second and max(first, second) <= 12:
            # The separator hints at the writer's order, so it has to match too.
            return f"either order {digits[2]}", year, first, second
        return _date(year, min(first, second), max(first, second))
    for form in _DATES:
        if found := form.fullmatch(answer):
            parts = {name: text for name, text in found.groupdict().items() if text}
            return _date(
                int(parts["year"]) if "year" in parts else None,
                _MONTHS.get(parts["month"]) or int(parts["month"]),
                int(parts["day"]) if "day" in parts else None,
            )
    return None


def _date(year: int | None, month: int, day: int | None) -> Moment | None:
    try:
        date(year or 2000, month, 1 if day is None else day)
    except ValueError:
        return None
    return "date", year, month, day


def _time(found: re.Match[str]) -> Moment | None:
    hour, minute, second = (int(part or 0) for part in found.groups()[:3])
    if found[4] and 1 <= hour <= 12:
        return "time", hour % 12 + 12 * (found[4] == "p"), minute, second
    # Without am or pm, 4:30 may be either, or a ratio, or a verse.
    if not found[4] and found[2] and not found[3] and (13 <= hour < 24 or found[1][0] == "0"):
        return "time", hour, minute, second
    return None
