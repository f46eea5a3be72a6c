"""Numbers as people write them, read exactly, with their unit or currency."""

import re
from fractions import Fraction
from math import gcd
from typing import NamedTuple

from tiebreak.compare.markup import TEXT, without_text_commands
from tiebreak.compare.units import CURRENCIES, Unit, known_unit
from tiebreak.compare.words import same_words

_ONES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELLED = {word: value for value, word in enumerate(_ONES.split())}
for _tens, _word in enumerate(_TENS.split(), 2):
    _SPELLED[_word] = 10 * _tens
    _SPELLED |= {f"{_word}-{one}": 10 * _tens + _SPELLED[one] for one in _ONES.split()[1:10]}
_SCALES = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
# Without a currency, 5m may be metres and 5K kelvins.
_MONEY_SCALES = {"k": 3, "m": 6, "mn": 6, "b": 9, "bn": 9}

_QUANTITY = re.compile(
    r"""(?P<sign>[-+]?)\ ?
    (?:(?P<currency>(?:[A-Z]{1,2})?[$€£¥₹₩₽]|USD|EUR|GBP|INR|JPY|CNY|CHF|CAD|AUD)\ ?)?
    (?P<late_sign>-?)
    (?:
        (?:(?P<whole>\d+)\ ?)?\\frac\ ?(?P<top>\{-?\d+\}|\d)\ ?(?P<bottom>\{\d+\}|\d)
      | (?:(?P<slash_whole>\d+)\ )?(?P<over>\d+)\ ?/\ ?(?P<under>\d+)(?![^ %°])
      | (?P<units>\d*)\.(?P<fixed>\d*)\\(?:overline|bar)\{(?P<repeating>\d+)\}
      | (?P<digits>\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?|\d[\d,.]*|\.\d+)
        (?:[eE](?P<e>[-+]?\d{1,3})|\ ?[×·*x]\ ?10\^(?P<power>\{[-+]?\d{1,3}\}|-?\d{1,3}))?
      | (?P<word>[A-Za-z]+(?:-[a-z]+)?)(?!\S)
    )
    \ ?(?P<unit>(?:[^\W\d_π]|[%°$€£¥₹¢]|/[a-z]{3}).*)?""",
    re.VERBOSE,
)
_POINT = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[, ']\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?")
_COMMA = re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[. ]\d{3})+),\d+")
_CODE = re.compile(r"0\d")
_VERSION = re.compile(r"[1-9]\d?\.[1-4]0")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")  # €1.500
_UNGROUPED = str.maketrans("", "", ", '")


class Quantity(NamedTuple):
    value: Fraction
    # As written, to tell a number from a code, a version or a reading such as 120/80.
    digits: str
    unit_text: str
    unit: Unit | None
    typeset_unit: bool


def quantity(answer: str) -> Quantity | None:
    found = _QUANTITY.fullmatch(without_text_commands(answer)) if len(answer) <= 300 else None
    if not found or (found["sign"] and found["late_sign"]) or (value := _value(found)) is None:
        return None
    if "-" in (found["sign"], found["late_sign"]):
        value = -value
    currency, unit = found["currency"] or "", found["unit"] or ""
    unit = re.sub("^/", "per ", unit)
    first, _, rest = unit.partition(" ")
    if scale := (_SCALES | _MONEY_SCALES if currency else _SCALES).get(first.lower()):
        value, unit = value * 10**scale, rest
    unit = f"{currency} {unit}".strip()
    digits = f"{found['over']}/{found['under']}" if found["over"] else found["digits"] or ""
    known = known_unit(unit) if unit else None
    return Quantity(value, digits, unit, known, bool(TEXT.search(answer)))


def same_quantity(a: Quantity, b: Quantity, tolerance: float, numeric: bool) -> bool:
    """`numeric` says that both are known to be numbers, and not names made of digits."""
    if not numeric and (_reads_two_ways(a, b) or _reads_two_ways(b, a)):
        return False
    x: Fraction | None
    y: Fraction | None
    if a.unit and b.unit:
        if a.unit.measure != b.unit.measure:
            return False
        x, y = a.value * a.unit.size, b.value * b.unit.size
    elif a.unit_text and b.unit_text:
        x, y = a.value, b.value
        if not same_words(f"1 {a.unit_text}", f"1 {b.unit_text}"):
            return False
    else:
        x, y = bare_value(a), bare_value(b)
        if x is None or y is None:
            return False
    return x == y or abs(x - y) <= Fraction(str(tolerance)) * max(abs(x), abs(y))


def bare_value(number: Quantity) -> Fraction | None:
    """The number that may stand for it without its unit, if any."""
    if not number.unit:
        return None if number.unit_text else number.value
    if number.unit.measure == "percent":
        return number.value / 100
    implied = number.unit.measure in (*CURRENCIES, "degrees", "units", "units^2", "units^3")
    return number.value if implied or number.typeset_unit else None


def _reads_two_ways(a: Quantity, b: Quantity) -> bool:
    if a.digits == b.digits:
        return False
    if _is_unreduced(a.digits) and _is_unreduced(b.digits):
        return True
    if a.unit:
        return a.unit.measure in CURRENCIES and bool(_THOUSANDS.fullmatch(a.digits))
    if _has_decimal_comma(a.digits) and _has_decimal_comma(b.digits):  # 1,5 and 1,50 may be lists
        return True
    is_version = _VERSION.fullmatch(a.digits) and b.digits == a.digits[:-1] and not b.unit
    return bool(is_version or _CODE.match(a.digits))


def _is_unreduced(digits: str) -> bool:
    return "/" in digits and gcd(*map(int, digits.split("/"))) > 1


def _has_decimal_comma(digits: str) -> bool:
    return not _POINT.fullmatch(digits) and bool(_COMMA.fullmatch(digits))


def _value(found: re.Match[str]) -> Fraction | None:
    if word := found["word"]:
        spelled = _SPELLED.get(word.lower())
        return None if spelled is None else Fraction(spelled)
    if repeating := found["repeating"]:
        tail = Fraction(int(repeating), (10 ** len(repeating) - 1) * 10 ** len(found["fixed"]))
        return Fraction(f"0{found['units']}.{found['fixed']}0") + tail
    if digits := found["digits"]:
        if _has_decimal_comma(digits):
            digits = digits.replace(".", "").replace(",", ".")
        elif not _POINT.fullmatch(digits):
            return None
        exponent = int((found["e"] or found["power"] or "0").strip("{}"))
        return Fraction(digits.translate(_UNGROUPED)) * Fraction(10) ** exponent
    top = int((found["top"] or found["over"]).strip("{}"))
    bottom = int((found["bottom"] or found["under"]).strip("{}"))
    whole = found["whole"] or found["slash_whole"]
    if not bottom or (whole and not 0 < top < bottom):
        return None
    return int(whole or 0) + Fraction(top, bottom)
