"""A job as JUnit XML: a test case for each item, and one for each gate."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO
from xml.sax.saxutils import escape, quoteattr

from tiebreak.models.summaries import Summary
from tiebreak.models.verdicts import VerdictRow
from tiebreak.reports.gates import Check
from tiebreak.reports.judging import explain, judge_row
from tiebreak.reports.wording import label, one_line, printable
from tiebreak.review.verdicts import Severity

_TAGS = {"failed": "failure", "unjudged": "error"}
_LONGEST_MESSAGE = 300
_LONGEST_DETAIL = 20_000


def write_junit(
    rows: Iterable[VerdictRow],
    summary: Summary,
    checks: Iterable[Check],
    fail_on: Severity | None,
    out: BinaryIO,
) -> None:
    # Free of the job's id, so that a CI system can follow each case from run to run.
    suite = one_line(summary.name) + ("" if summary.mode == "live" else f" ({summary.mode})")
    gates = (
        (f"{suite} gates", c.name, "passed" if c.met else "failed", [c.detail]) for c in checks
    )
    items = ((suite, row.item, judge_row(row, fail_on), _reasons(row)) for row in rows)
    results = Counter[str]()
    # The counts come first in the file, and are known last.
    with tempfile.TemporaryFile() as cases:
        for group, name, result, reasons in chain(gates, items):
            results[result] += 1
            problem = "" if result == "passed" else _problem(_TAGS[result], reasons)
            named = _attributes(classname=group, name=name)
            cases.write(f"<testcase{named}>{problem}</testcase>\n".encode())
        out.write("\n".join(_opening(suite, summary, results)).encode())
        cases.seek(0)
        shutil.copyfileobj(cases, out)
    out.write(b"</testsuite>\n</testsuites>\n")


def _opening(suite: str, summary: Summary, results: Counter[str]) -> Iterator[str]:
    counts = {
        "tests": results.total(),
        "failures": results["failed"],
        "errors": results["unjudged"],
    }
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield f"<testsuites{_attributes(name='tiebreak', **counts)}>"
    yield f"<testsuite{_attributes(name=suite, **counts, skipped=0)}>"
    yield "<properties>"
    for name, value in (("job", summary.id), ("mode", summary.mode), ("state", summary.state)):
        yield f"<property{_attributes(name=name, value=value)}/>"
    yield "</properties>\n"


def _reasons(row: VerdictRow) -> list[str]:
    return explain(row) or ["not passed" if row.status == "decided" else label(row.status)]


def _attributes(**values: object) -> str:
    return "".join(f" {name}={quoteattr(printable(str(value)))}" for name, value in values.items())


def _problem(tag: str, reasons: list[str]) -> str:
    detail = escape(printable("\n".join(reasons)[:_LONGEST_DETAIL]))
    return f"<{tag}{_attributes(message=one_line(reasons[0], _LONGEST_MESSAGE))}>{detail}</{tag}>"
