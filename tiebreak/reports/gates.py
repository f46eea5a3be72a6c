"""Quality gates for CI: a pass rate, a limit on unjudged items, no drop since a baseline."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from tiebreak.models.verdicts import VerdictRow
from tiebreak.reports.baseline import SIGNIFICANCE, Baseline, chance_of_drop
from tiebreak.reports.judging import Result, explain, judge_row
from tiebreak.reports.wording import count, one_line, percent
from tiebreak.review.errors import InputError
from tiebreak.review.settings import Frozen, JobSettings, Share
from tiebreak.review.verdicts import Severity

_LISTED = 20


class Gates(Frozen):
    min_pass_rate: Share | None = None
    fail_on: Severity | None = None
    max_unjudged: Share | None = None
    # A job's id or an export's path.
    baseline: str | None = None

    @property
    def are_set(self) -> bool:
        return bool(self.model_dump(exclude_none=True))

    def check_fits(self, settings: JobSettings) -> None:
        given = self.model_dump(exclude_none=True, exclude={"max_unjudged"})
        if settings.kind == "question" and given:
            raise InputError(
                f"--{next(iter(given)).replace('_', '-')} is for audited outputs, and this job "
                "answers questions. `tiebreak eval` scores answers against a reference."
            )


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    met: bool
    detail: str


@dataclass
class Pairs:
    """Items judged in both runs."""

    count: int = 0
    fixed: int = 0
    # Each one's id, and why it fails.
    new_failures: list[tuple[str, str]] = field(default_factory=list)

    def add(self, row: VerdictRow, before: Result, now: Result) -> None:
        self.count += 1
        self.fixed += (before, now) == ("failed", "passed")
        if (before, now) == ("passed", "failed"):
            self.new_failures.append((row.item, one_line("; ".join(explain(row)), 160)))


@dataclass(frozen=True)
class GateReport:
    results: Counter[Result]
    pairs: Pairs | None
    checks: list[Check]

    @property
    def met(self) -> bool:
        return all(check.met for check in self.checks)

    def lines(self) -> Iterator[str]:
        yield f"Quality gate {'met' if self.met else 'MISSED'}:"
        for check in self.checks:
            yield f"  {'met' if check.met else 'MISSED':<8}{check.detail}"
        if failures := self.pairs and self.pairs.new_failures:
            yield "New failures:"
            yield from (f"  {one_line(item)}  {why}" for item, why in failures[:_LISTED])
            if len(failures) > _LISTED:
                yield f"  and {len(failures) - _LISTED:,} more, which --json lists"

    def to_json(self) -> dict[str, Any]:
        return {
            "met": self.met,
            **{result: self.results[result] for result in ("passed", "failed", "unjudged")},
            "checks": [{"name": c.name, "met": c.met, "detail": c.detail} for c in self.checks],
            "baseline": self.pairs
            and {
                "paired": self.pairs.count,
                "fixed": self.pairs.fixed,
                "new_failures": [item for item, _ in self.pairs.new_failures],
                "p_value": chance_of_drop(len(self.pairs.new_failures), self.pairs.fixed),
            },
        }


def apply_gates(
    gates: Gates, rows: Iterable[VerdictRow], total: int, baseline: Baseline | None
) -> GateReport:
    """Any of the `total` items that is missing from `rows` is unjudged."""
    results, pairs = Counter[Result](), Pairs()
    for row in rows:
        if (result := judge_row(row, gates.fail_on)) != "unjudged":
            results[result] += 1
            if baseline and (before := baseline.results.get(row.item)):
                pairs.add(row, before, result)
    results["unjudged"] = total - results.total()
    checks = [*_rate_checks(gates, results, total)] if gates.are_set else []
    if baseline:
        checks.append(_baseline_check(pairs, total))
    return GateReport(results, pairs if baseline else None, checks)


def _rate_checks(gates: Gates, results: Counter[Result], total: int) -> Iterator[Check]:
    passed, failed, unjudged = results["passed"], results["failed"], results["unjudged"]
    severe = f"at severity {gates.fail_on} or above"
    if (lowest := gates.min_pass_rate) is not None:
        detail = f"{passed:,} of {total:,} passed ({percent(passed / total)})"
        detail += f", counting issues {severe}" * bool(gates.fail_on)
        yield Check("pass rate", passed / total >= lowest, f"{detail}; {lowest * 100:g}% must")
    elif gates.fail_on:
        yield Check("severity", not failed, f"{count(failed, 'item')} failed {severe}; none may")
    most = gates.max_unjudged or 0
    detail = f"{unjudged:,} of {total:,} unjudged ({percent(unjudged / total)})"
    allowed = f"{most * 100:g}% may be" if most else "none may be without --max-unjudged"
    yield Check("unjudged", unjudged / total <= most, f"{detail}; {allowed}")


def _baseline_check(pairs: Pairs, total: int) -> Check:
    if not pairs.count:
        return Check("baseline", False, "no item was judged in both this job and the baseline")
    chance = chance_of_drop(len(pairs.new_failures), pairs.fixed)
    dropped = chance < SIGNIFICANCE
    return Check(
        "baseline",
        not dropped,
        f"{count(len(pairs.new_failures), 'new failure')} and {pairs.fixed:,} fixed, in the "
        f"{pairs.count:,} of {total:,} paired with the baseline: "
        f"{'a' if dropped else 'no'} drop beyond noise (p = {chance:.2g})",
    )
