"""A report as one HTML file, with its charts as inline SVG and nothing to fetch."""

import math
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tiebreak.evals.scores import MODE_NOTES, Report
from tiebreak.evals.tables import heading, tables
from tiebreak.reports.wording import money, percent, printable

_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 440, 14, 290
_COSTS = {"cost_usd": "Cost in US dollars", "tokens": "Tokens", "calls": "Calls"}
_LARGEST_DOT = 9


@dataclass(frozen=True, slots=True)
class Axis:
    """From one round number to another, laid between two pixel positions."""

    title: str
    ticks: list[float]
    start: int
    end: int
    unit: str

    def at(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)

    def label(self, value: float) -> str:
        if self.unit == "share":
            return percent(value)
        if self.unit == "cost_usd":
            return money(value)
        size, suffix = next((n, s) for n, s in _SUFFIXES if self.ticks[-1] >= n or n == 1)
        return f"{value / size:g}{suffix}"


_SUFFIXES = ((10**9, "B"), (10**6, "M"), (10**3, "k"), (1, ""))


def as_html(report: Report) -> str:
    templates = Environment(
        loader=PackageLoader("tiebreak.evals"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    banner = MODE_NOTES.get(report["mode"])
    page = templates.get_template("report.html").render(
        heading=heading(report),
        mode=report["mode"],
        banner=banner,
        findings=report["findings"],
        notes=[note for note in report["notes"] if note != banner],
        tables=tables(report),
        frontier=_frontier(report) if "strategies" in report else None,
        reliability=_reliability(report),
        percent=percent,
    )
    return printable(page)


def _frontier(report: Report) -> dict[str, Any]:
    rows, cost = report["strategies"], report["frontier_cost"]
    lowest = min(row["interval"][0] for row in rows)
    highest = max(row["interval"][1] for row in rows)
    dearest = max(row[cost] for row in rows)
    return {
        "x": Axis(_COSTS[cost], _ticks(0, dearest * 1.05), _LEFT, _RIGHT, cost),
        "y": Axis("Right", _ticks(lowest, highest), _BOTTOM, _TOP, "share"),
        "points": [{**row, "cost": row[cost]} for row in rows],
        "line": sorted((row[cost], row["accuracy"]) for row in rows if row["on_frontier"]),
    }


def _reliability(report: Report) -> dict[str, Any]:
    series = report.get("strategies") or [{**report["held_out"], "name": "held-out answers"}]
    most = max((one["answers"] for row in series for one in row["reliability"]), default=0)
    return {
        "x": Axis("Stated confidence", _ticks(0, 1), _LEFT, _RIGHT, "share"),
        "y": Axis("Right", _ticks(0, 1), _BOTTOM, _TOP, "share"),
        "series": series if most else [],
        "radius": lambda answers: round(2 + (_LARGEST_DOT - 2) * math.sqrt(answers / most), 1),
        "threshold": report.get("threshold"),
    }


def _ticks(low: float, high: float) -> list[float]:
    rough = ((high - low) or 1) / 5
    size = 10 ** math.floor(math.log10(rough))
    step = next(size * times for times in (1, 2, 5, 10) if size * times >= rough * 0.999)
    first = math.floor(low / step)
    last = max(math.ceil(high / step - 1e-9), first + 1)
    return [round(step * number, 12) for number in range(first, last + 1)]
