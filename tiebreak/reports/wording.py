"""How money, counts, times and modes are said, in the terminal and on the results page."""

import re
from decimal import Decimal

UNKNOWN = "unknown"

_MODES = {
    "simulated": "Simulated: the replies are made up and no model was called.",
    "replayed": "Replayed: the replies are recorded ones and no model was called.",
}
# What a terminal obeys or reorders, and what no encoding or XML file can hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def money(amount: Decimal | float | None) -> str:
    """US dollars. An unknown amount is never zero, and neither is a small one."""
    if amount is None:
        return UNKNOWN
    if 0 < amount < 0.0001:
        return "<$0.0001"
    if 0 < amount < 0.1:
        return "$" + f"{amount:.{4 if amount < 0.01 else 3}f}".removesuffix("0")
    return f"${amount:,.2f}"


def spend(amount: Decimal | float | None, mode: str) -> str:
    """A job's cost, marked where the dollars are not real."""
    return money(amount) if mode == "live" else f"{money(amount)} ({mode}, not billed)"


def mode_notice(mode: str) -> str | None:
    """What every output of a job that is not live must say."""
    return f"{_MODES[mode]} Nothing is billed." if mode in _MODES else None


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def percent(share: float | None) -> str:
    """Only none is 0% and only all is 100%."""
    if share is None:
        return UNKNOWN
    if 0 < share < 1:
        share = min(max(share, 0.001), 0.999)
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours:,} h {minutes} min" if hours else f"{minutes} min"


def label(name: str) -> str:
    """A status or key as words: `needs_review` is "needs review"."""
    return name.replace("_", " ")


def printable(text: str) -> str:
    """The text with its control characters spelt out, as JSON spells them."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def one_line(text: str, longest: int | None = None) -> str:
    """Printable text on one line, cut at `longest` characters."""
    line = printable(" ".join(text[: longest and longest * 20].split()))
    return line if longest is None or len(line) <= longest else line[: longest - 1] + "…"
