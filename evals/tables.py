"""A report as titled tables of text, for the terminal and the HTML page alike."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tiebreak.evals.scores import Report
from tiebreak.reports.table import table
from tiebreak.reports.wording import UNKNOWN, count, money, percent

_NONE = "-"
_ERRORS_IN_A_TERMINAL = 10
_Row = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    is_prose: bool = False


def heading(report: Report) -> str:
    if report["kind"] == "calibration":
        size = f"{count(report['items'], 'item')} labelled by {report['labels']}"
        return f"Gate for {report['model']} on {report['source']}: {size}"
    draws = f", {count(report['draws'], 'draw')}" if report["draws"] > 1 else ""
    return f"{report['source']}: {count(report['items'], report['kind'])}{draws}"


def tables(report: Report) -> list[Table]:
    if report["kind"] == "calibration":
        return [_gate(report)]
    details = _solving if report["kind"] == "question" else _auditing
    return [_overview(report), *details(report), _models(report)]


def as_text(report: Report) -> Iterator[str]:
    yield heading(report)
    for one in tables(report):
        shown = one.rows[:_ERRORS_IN_A_TERMINAL] if one.is_prose else one.rows
        yield from ("", one.title, *table(one.header, shown))
        if more := len(one.rows) - len(shown):
            yield f"and {more:,} more, which --json and --html list"
    yield from ("", *report["findings"])
    if report["notes"]:
        yield from ("", *report["notes"])


def _marked(title: str, report: Report) -> str:
    return title if report["mode"] == "live" else f"{title} ({report['mode']})"


def _overview(report: Report) -> Table:
    header = ["set-up", "right", "95% interval", "vs baseline", "tokens", "ratio", "cost"]
    rows = [
        [
            row["name"],
            percent(row["accuracy"]),
            _span(row["interval"]),
            _difference(row["difference"]),
            _number(row["tokens"]),
            UNKNOWN if row["token_ratio"] is None else f"{row['token_ratio']:.2f}",
            money(row["cost_usd"]),
        ]
        for row in report["strategies"]
    ]
    return Table(_marked("Accuracy and cost", report), header, rows)


def _by_setup(title: str, report: Report, measures: dict[str, Callable[[_Row], str]]) -> Table:
    setups = report["strategies"]
    rows = [[name, *map(show, setups)] for name, show in measures.items()]
    rows = [row for row in rows if set(row[1:]) != {_NONE}]
    return Table(_marked(title, report), ["", *(row["name"] for row in setups)], rows)


def _common(disagreed: str) -> dict[str, Callable[[_Row], str]]:
    return {
        disagreed: lambda row: _share(row["disagreement_rate"]),
        "needs review": lambda row: _number(row["needs_review"], 1),
        "failed": lambda row: _number(row["failed"], 1),
        "calls": lambda row: _number(row["calls"]),
    }


def _at(*keys: str) -> Callable[[_Row], str]:
    """Shows the rate that these keys lead to."""

    def show(row: _Row) -> str:
        for key in keys:
            row = row.get(key, {})
        return _rate(row)

    return show


def _solving(report: Report) -> list[Table]:
    measures = {
        "agreed, but both wrong": _at("agreed_but_wrong"),
        "resolver right": _at("resolver_right"),
        "resolver right, if a solver was": _at("resolver_picked_right"),
        **_common("solvers disagreed"),
    }
    found = [_by_setup("Second opinions", report, measures)]
    if names := [name for row in report["strategies"] for name in row["fields"]]:
        found.append(_by_setup("Fields right", report, {n: _at("fields", n) for n in names}))
    return found


def _auditing(report: Report) -> list[Table]:
    dimensions = report["strategies"][0]["caught_by_dimension"]
    measures = {
        "errors caught": _at("caught"),
        "95% interval": lambda row: _span(row["caught"]["interval"]),
        **{f"caught in {name}": _at("caught_by_dimension", name) for name in dimensions},
        "clean outputs faulted": _at("false_positives"),
        "issues in unchecked dimensions": lambda row: str(row["unchecked_issues"] or _NONE),
        "dismissed flags that were real": _at("dismissed_but_real"),
        **_common("flagged by a critic"),
    }
    found = [_by_setup(f"Known errors, matched by {report['matcher']}", report, measures)]
    for only in report["caught_by_one"]:
        title = f"Caught by {only['by']} and not by {only['not_by']}: {len(only['errors']):,}"
        rows = [[e["item"], e["dimension"], e["description"]] for e in only["errors"]]
        if rows:
            found.append(Table(_marked(title, report), ["item", "dimension", "error"], rows, True))
    return found


def _models(report: Report) -> Table:
    rows = []
    for row in report["strategies"]:
        models = row["models"]
        played = [f"{role}={model}" for role, model in models.items()]
        if len(set(models.values())) == 1:
            played = list(models.values())[:1]
        rows.append([row["name"], row["job"] or _NONE, " ".join(played)])
    if judge := report.get("judge"):
        played = [f"{judge['model']}, for {money(judge['cost_usd'])} more"]
        rows.append(["judge", " ".join(judge["jobs"]) or _NONE, *played])
    return Table(_marked("What ran", report), ["set-up", "job", "models"], rows, is_prose=True)


def _gate(report: Report) -> Table:
    measures: dict[str, Callable[[_Row], str]] = {
        "items": lambda part: _number(part["items"]),
        "coverage: stood on one answer": lambda part: percent(part["coverage"]),
        "error among those": lambda part: _share(part["error"]),
        "95% interval": lambda part: _span(part["error_interval"]),
        "error of all first answers": lambda part: percent(part["error_without_gate"]),
        "wrong answers escalated": _at("errors_escalated"),
        "of those, recovered": _at("recovered"),
        "false escalations: already right": _at("false_escalations"),
        "of those, made wrong": _at("spoiled"),
        "calibration error": lambda part: _decimal(part["calibration_error"]),
        "AUROC": lambda part: _decimal(part["auroc"]),
    }
    rows = [
        [name, show(report["held_out"]), show(report["fit"])] for name, show in measures.items()
    ]
    threshold = report["threshold"]
    title = "No threshold" if threshold is None else f"Threshold {threshold}"
    return Table(_marked(title, report), ["", "held out", "fitted on"], rows)


def _number(value: float | None, places: int = 0) -> str:
    return UNKNOWN if value is None else f"{value:,.{places}f}".removesuffix(".0")


def _decimal(value: float | None) -> str:
    return _NONE if value is None else f"{value:.3f}"


def _share(value: float | None) -> str:
    return _NONE if value is None else percent(value)


def _span(interval: Sequence[float] | None) -> str:
    return f"{interval[0] * 100:.1f}-{interval[1] * 100:.1f}%" if interval else _NONE


def _rate(found: _Row) -> str:
    if not found.get("of"):
        return _NONE
    return f"{percent(found['rate'])} ({_number(found['count'], 1)} of {_number(found['of'], 1)})"


def _difference(found: _Row | None) -> str:
    if found is None:
        return "baseline"
    low, high = (100 * end for end in found["interval"])
    return f"{100 * found['difference']:+.1f} ({low:+.1f} to {high:+.1f})"
