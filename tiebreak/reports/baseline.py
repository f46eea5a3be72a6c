"""An earlier run's results, from its job or any export, and the test for a drop since."""

import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tiebreak.inputs import InputOptions
from tiebreak.inputs.files import read_path
from tiebreak.job import Job
from tiebreak.reports import cells
from tiebreak.reports.columns import worst_severity
from tiebreak.reports.judging import Result, judge, judge_row
from tiebreak.reports.workbook import VERDICTS_SHEET
from tiebreak.review.errors import InputError
from tiebreak.review.verdicts import SEVERITIES, Severity

SIGNIFICANCE = 0.05

_PASSED = {"true": True, "false": False, "none": None, "": None}


@dataclass(frozen=True)
class Baseline:
    name: str
    modes: set[str]
    # By id, for the outputs that were judged.
    results: dict[str, Result]

    def check_fits(self, mode: str, ids: Iterable[str]) -> None:
        if not self.results:
            raise InputError(f"The baseline {self.name} holds no audited output with a verdict.")
        if other := sorted(self.modes - {mode}):
            raise InputError(
                f"The baseline {self.name} is {other[0]} and this job is {mode}, so they cannot "
                f"be compared. Give a {mode} baseline."
            )
        if not (paired := {self.results[item] for item in ids if item in self.results}):
            raise InputError(
                f"The baseline {self.name} shares no id with this job. Items are paired by id, "
                f"and its ids look like {next(iter(self.results))!r}: choose with --id."
            )
        if "passed" not in paired:
            raise InputError(
                f"No output passed in the baseline {self.name}, so it can show no drop. "
                "If it is an export, make one without filters."
            )


def baseline_of_job(job: Job, fail_on: Severity | None) -> Baseline:
    if job.status().state == "running":
        raise InputError(f"The baseline is still running. `tiebreak wait {job.id}` first.")
    results = {
        row.item: judge_row(row, fail_on) for row in job.verdicts() if row.passed is not None
    }
    return Baseline(job.id, {job.settings.mode}, _judged(results))


def baseline_of_export(path: Path, fail_on: Severity | None) -> Baseline:
    modes, results = set(), {}
    try:
        for item, row in _exported_rows(path):
            modes.add(str(row["mode"]))
            if (passed := _PASSED[str(row["passed"]).casefold()]) is not None:
                results[item] = judge(row["status"], passed, _worst(row), fail_on)
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"{path} is not an export of verdicts. Make one with `tiebreak verdicts JOB -o FILE`."
        ) from None
    return Baseline(str(path), modes, _judged(results))


def chance_of_drop(new_failures: int, fixed: int) -> float:
    """McNemar's exact test, one-sided: the chance of so many new failures if nothing got worse."""
    if not new_failures:
        return 1.0
    from scipy.stats import binomtest

    return float(binomtest(new_failures, new_failures + fixed, alternative="greater").pvalue)


def _judged(results: dict[str, Result]) -> dict[str, Result]:
    return {item: result for item, result in results.items() if result != "unjudged"}


def _worst(row: dict[str, Any]) -> Severity | None:
    if "worst_severity" not in row:
        return worst_severity(row["confirmed_issues"])
    return SEVERITIES[SEVERITIES.index(row["worst_severity"])] if row["worst_severity"] else None


def _exported_rows(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for sheet in _sheets(path):
        table = read_path(str(path), InputOptions(id=("item",), sheet=sheet), [])
        is_csv = bool(table.header) and not sheet
        for _, row in table.records:
            yield cells.unguarded(row["item"]) if is_csv else str(row["item"]), row


def _sheets(path: Path) -> list[str | None]:
    if not zipfile.is_zipfile(path):
        return [None]
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            ours = [name for name in book.sheet_names if name.startswith(VERDICTS_SHEET)]
            return [*(ours or book.sheet_names[:1])]
    except CalamineError:
        raise ValueError("not a workbook") from None
