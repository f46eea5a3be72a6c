"""The units and currencies whose spellings and exact ratios are known."""

import re
from fractions import Fraction
from typing import NamedTuple


class Unit(NamedTuple):
    measure: str
    size: Fraction = Fraction(1)


# For each size: symbols, in which case matters, then names, in which it does not. Measures are
# split where conversion is inexact or depends on the country: a month is not 30 days.
_TABLE = {
    "length": {
        "1e-9": "nm | nanometer nanometre",
        "1e-6": "μm | micrometer micrometre micron",
        "1e-3": "mm | millimeter millimetre",
        "1e-2": "cm | centimeter centimetre",
        "1": "m | meter metre",
        "1e3": "km | kilometer kilometre",
        "0.0254": "in | inch inches",
        "0.3048": "ft | foot feet",
        "0.9144": "yd | yard",
        "1609.344": "mi | mile",
    },
    "mass": {
        "1e-9": "ng | nanogram",
        "1e-6": "μg ug mcg | microgram",
        "1e-3": "mg | milligram",
        "1": "g | gram",
        "1e3": "kg | kilogram",
    },
    "volume": {
        "1e-3": "ml mL | milliliter millilitre",
        "0.1": "dl dL | deciliter decilitre",
        "1": "l L | liter litre",
    },
    "time": {
        "1e-3": "ms | millisecond",
        "1": "s | sec second",
        "60": "| min minute",
        "3600": "h hr hrs | hour",
    },
    "days": {"1": "| day", "7": "| week"},
    "months": {"1": "| month", "12": "yr yrs | year"},
    "pounds": {"1": "lb lbs | pound"},
    "ounces": {"1": "oz | ounce"},
    "gallons": {"1": "gal | gallon"},
    "degrees": {"1": "° | deg degree"},
    "radians": {"1": "| radian"},
    "celsius": {"1": "°C | celsius"},
    "fahrenheit": {"1": "°F | fahrenheit"},
    "units": {"1": "| unit"},
    "cents": {"1": "¢ | cent"},
    "percent": {"1": "% | percent percentage pct"},
    "USD": {"1": "$ US$ | usd dollar"},
    "EUR": {"1": "€ | eur euro"},
    "GBP": {"1": "£ | gbp"},
    "INR": {"1": "₹ | inr"},
}
CURRENCIES = {"USD", "EUR", "GBP", "INR"}

_SYMBOLS: dict[str, Unit] = {}
_NAMES: dict[str, Unit] = {}
for _measure, _sizes in _TABLE.items():
    for _size, _spellings in _sizes.items():
        _symbols, _names = _spellings.split("|")
        _SYMBOLS |= dict.fromkeys(_symbols.split(), Unit(_measure, Fraction(_size)))
        _NAMES |= dict.fromkeys(_names.split(), Unit(_measure, Fraction(_size)))

_PHRASES = {"per cent": "%", "mph": "mi/h", "° C": "°C", "° F": "°F"}
_DEGREES_OF = re.compile(r"degrees? (?=[CFcf])")
_POWER = re.compile(r"(?:(square|sq\.?|cubic) )?([^ ^]{1,20}) ?(?:\^\{?([23])\}?)?")
_PER = re.compile(r" ?/ ?| per ")


def known_unit(text: str) -> Unit | None:
    """The unit, its square or cube, or one unit per another."""
    text = _PHRASES.get(text, _DEGREES_OF.sub("°", text))
    match [_powered(part) for part in _PER.split(text, 2)]:
        case [unit]:
            return unit
        case [Unit() as top, Unit() as bottom]:
            # The divisor is not converted: 10 mg a day is not the same dose as 70 mg a week.
            return Unit(f"{top.measure} per {bottom.size} {bottom.measure}", top.size)
    return None


def _powered(text: str) -> Unit | None:
    if not (found := _POWER.fullmatch(text)) or (found[1] and found[3]):
        return None
    name = found[2].lower().removeprefix("°")
    unit = _SYMBOLS.get(found[2]) or _NAMES.get(name) or _NAMES.get(name.removesuffix("s"))
    power = int(found[3] or {None: 1, "cubic": 3}.get(found[1], 2))
    return unit if not unit or power == 1 else Unit(f"{unit.measure}^{power}", unit.size**power)
