"""The gates of `run` and `wait`: checked before anything is spent, applied when the job stops."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from tiebreak.cli.output_file import check_is_not_input, check_writable, replacing
from tiebreak.client import Client, Job, Plan, Summary, VerdictRow
from tiebreak.options import parse
from tiebreak.reports.baseline import Baseline, baseline_of_export, baseline_of_job
from tiebreak.reports.gates import GateReport, Gates, apply_gates
from tiebreak.reports.junit import write_junit
from tiebreak.review.errors import InputError, NotFoundError
from tiebreak.review.settings import JobSettings


class Gating:
    def __init__(self, flags: dict[str, Any]) -> None:
        given = dict(flags)
        self._junit: Path | None = given.pop("junit", None)
        self._gates = parse(Gates, given)
        self._baseline: Baseline | None = None
        if self._junit:
            check_writable(self._junit)

    def prepare_for_plan(self, client: Client, plan: Plan) -> None:
        check_is_not_input(self._junit, plan.name)
        self._prepare(client, plan.settings, (str(row[0]) for row in plan.rows()))

    def prepare_for_job(self, client: Client, job: Job) -> None:
        check_is_not_input(self._junit, job.status().name)
        if self._gates.baseline == job.id:
            raise InputError("A job cannot be its own baseline. Give an earlier one.")
        self._prepare(client, job.settings, (row.item for row in _every_row(job)))

    def apply(self, job: Job, summary: Summary) -> GateReport | None:
        """None when JUnit XML is all that was asked for."""
        report = apply_gates(self._gates, job.verdicts(), summary.total, self._baseline)
        if self._junit:
            with replacing(self._junit) as out:
                write_junit(_every_row(job), summary, report.checks, self._gates.fail_on, out)
        return report if self._gates.are_set else None

    def _prepare(self, client: Client, settings: JobSettings, ids: Iterable[str]) -> None:
        self._gates.check_fits(settings)
        if (name := self._gates.baseline) is None:
            return
        if (path := Path(name)).exists() and not path.is_dir():
            self._baseline = baseline_of_export(path, self._gates.fail_on)
        else:
            self._baseline = baseline_of_job(_earlier_job(client, name), self._gates.fail_on)
        self._baseline.check_fits(settings.mode, ids)


def _every_row(job: Job) -> Iterator[VerdictRow]:
    return chain(job.verdicts(), job.verdicts(status="pending"))


def _earlier_job(client: Client, name: str) -> Job:
    missing = InputError(f"--baseline {name!r} is neither a file nor a job.")
    if not name.isalnum():
        raise missing
    try:
        return client.job(name)
    except NotFoundError:
        raise missing from None
