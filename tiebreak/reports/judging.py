"""Whether one item passed, failed or went unjudged, as every gate and report counts it."""

from typing import Literal

from tiebreak.models.verdicts import VerdictRow
from tiebreak.reports.columns import worst_severity
from tiebreak.review.verdicts import SEVERITIES, Severity

Result = Literal["passed", "failed", "unjudged"]


def judge(
    status: str, passed: bool | None, worst: Severity | None, fail_on: Severity | None
) -> Result:
    """A confirmed issue fails an item even if a critic is missing. A decided question passes."""
    if worst and SEVERITIES.index(worst) >= SEVERITIES.index(fail_on or "low"):
        return "failed"
    if status != "decided":
        return "unjudged"
    # With no issue to weigh, the output was empty or a person failed it.
    return "failed" if passed is False and not worst else "passed"


def judge_row(row: VerdictRow, fail_on: Severity | None) -> Result:
    return judge(row.status, row.passed, worst_severity(row.confirmed_issues), fail_on)


def explain(row: VerdictRow) -> list[str]:
    """Why it did not pass, the worst first."""
    issues = sorted(row.confirmed_issues, key=lambda issue: -SEVERITIES.index(issue["severity"]))
    reasons = [f"{each['severity']} {each['dimension']}: {each['description']}" for each in issues]
    return [*reasons, *filter(None, (row.error, row.note))]
