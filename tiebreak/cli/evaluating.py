"""eval and calibrate."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tiebreak.cli.flags import Sectioned, section, with_flags
from tiebreak.cli.job_options import Yes, with_job_options
from tiebreak.cli.output_file import check_is_not_input, check_writable, replacing
from tiebreak.cli.starting import DryRun, interrupted_by_sigterm, open_client, preview
from tiebreak.cli.terminal import FAILED, AsJson, can_ask, confirm, show, show_json, tell
from tiebreak.reports.wording import money
from tiebreak.review.errors import ConfirmationNeededError, InputError

if TYPE_CHECKING:
    from tiebreak.evals.evaluation import Planned
    from tiebreak.evals.running import Runner
    from tiebreak.evals.scores import Report

Html = Annotated[
    Path | None, typer.Option("--html", metavar="FILE", help="Also write a report with charts.")
]

_JOB_ID = re.compile(r"j[0-9a-f]{10}")
# fmt: off
_SETUPS = section(
    "Set-ups",
    ("--strategy", list[str], "NAME", "A strategy to compare. Repeatable."),
    ("--preset", list[str], "NAME", "A preset to compare: economy or diverse. Repeatable."),
    ("--config", list[Path], "FILE", "A job.toml to compare. Repeatable. Strategies and presets "
        "take their other settings from the first."),
    ("--recorded", list[str], "ROLE=FILE", "Replay offline, with this recording in this role. "
        "Repeatable."),
    ("--draws", int, "N", "Replay offline, this many times (100)."),
)
_SCORING = section(
    "Scoring",
    ("--baseline", str, "NAME", "The set-up to compare with: by default single or single-critic, "
        "or else the first."),
    ("--matcher", Literal["keywords", "judge"], "NAME", "How flags are matched to known errors: "
        "keywords, where every error has them, or judge."),
    ("--judge-model", str, "MODEL", "The judge's model, if not the baseline's."),
)
_GOAL = section(
    "The gate",
    ("--target-error", float, "SHARE", "The most error among answers that stand alone (0.05)."),
    ("--assurance", float, "SHARE", "How sure that bound must be (0.9)."),
    ("--held-out", float, "SHARE", "The share of items kept for the report (0.5)."),
)
# fmt: on


def register(app: typer.Typer) -> None:
    app.command("eval", cls=Sectioned)(evaluate)
    app.command(cls=Sectioned)(calibrate)


@with_job_options(without=("strategy", "preset", "config", "reuse"))
@with_flags("scoring", _SCORING)
@with_flags("named", _SETUPS)
def evaluate(
    sources: Annotated[
        list[str], typer.Argument(metavar="FILE|JOB", help="Labelled items, or jobs to score.")
    ],
    named: dict[str, Any],
    scoring: dict[str, Any],
    options: dict[str, Any],
    dry_run: DryRun = False,
    yes: Yes = False,
    html: Html = None,
    as_json: AsJson = False,
) -> None:
    """Compare strategies, presets and job files on items whose answers are known.

    Each set-up is a stored job, and the same command scores it again without paying again.
    """
    from tiebreak.evals import evaluation, offline, setups

    if html:
        check_writable(html)
        check_is_not_input(html, sources[0])
    how = evaluation.Scoring(**scoring)
    if all(map(_is_job, sources)):
        _refuse_for_jobs([*named, *options, *["dry_run"] * dry_run], allowed="max_cost")
        with _runner(setups.lowest_cap([options]), yes) as runner:
            jobs = [runner.client.job(job) for job in dict.fromkeys(sources)]
            return _deliver(evaluation.evaluate_jobs(runner, jobs, how), html, as_json)
    if len(sources) > 1:
        raise InputError("Give one file, or only job ids. More recordings go in --recorded.")

    kinds = (named.get(key, ()) for key in ("strategy", "preset", "config"))
    chosen = setups.choose(sources[0], setups.Named(*kinds), options)
    if "recorded" in named or "draws" in named:
        recorded, draws = named.get("recorded", ()), named.get("draws", offline.DRAWS)
        report = offline.evaluate_recordings(sources[0], chosen, recorded, draws, how.baseline)
        return _deliver(report, html, as_json)
    with _runner(chosen[0].options["max_cost"], yes) as runner:
        planned = evaluation.plan_eval(runner, sources[0], chosen, how)
        _preview(planned, dry_run=dry_run, as_json=as_json)
        return _deliver(evaluation.evaluate(runner, planned), html, as_json)


@with_job_options(without=("threshold", "rounds", "share", "always_adjudicate", "critic", "reuse"))
@with_flags("goal", _GOAL)
def calibrate(
    source: Annotated[
        str, typer.Argument(metavar="FILE|JOB", help="Labelled questions, or a checked job.")
    ],
    goal: dict[str, Any],
    options: Any,
    dry_run: DryRun = False,
    yes: Yes = False,
    html: Html = None,
    as_json: AsJson = False,
) -> None:
    """Choose the gated strategy's threshold for a target error rate."""
    from tiebreak.evals import calibration, setups
    from tiebreak.options import merged_options, parse

    if html:
        check_writable(html)
        check_is_not_input(html, source)
    aim = parse(calibration.Goal, {**goal, "seed": options.get("seed", 0)})
    with _runner(setups.lowest_cap([merged_options(**options)]), yes) as runner:
        if _is_job(source):
            _refuse_for_jobs([*options, *["dry_run"] * dry_run], allowed="seed")
            report = calibration.calibrate_job(runner, runner.client.job(source), aim)
        else:
            plan = calibration.plan_calibration(runner.client, source, options)
            if dry_run or plan.settings.mode == "live":
                preview(plan, options, dry_run=dry_run, as_json=as_json)
            report = calibration.calibrate_plan(runner, plan, aim)
        _deliver(report, html, as_json)


def _is_job(source: str) -> bool:
    return bool(_JOB_ID.fullmatch(source)) and not Path(source).exists()


def _refuse_for_jobs(given: Sequence[str], allowed: str) -> None:
    if extra := [key.replace("_", "-") for key in given if key != allowed]:
        raise InputError(f"A stored job keeps its own settings, so leave out: {', '.join(extra)}.")


@contextmanager
def _runner(max_cost: Decimal | None, yes: bool) -> Iterator["Runner"]:
    from tiebreak.evals.running import Face, Runner

    def ask(dollars: Decimal) -> None:
        warning = f"This may cost about {money(dollars)} in all, with no cap."
        if not (yes or can_ask()):
            raise ConfirmationNeededError(f"{warning} Confirm it with --yes, or set --max-cost.")
        if not yes:
            confirm(f"{warning} Run it?")

    face = Face(confirm=ask, say=tell, wait=lambda job: job.wait(progress=True))
    try:
        with (
            open_client() as client,
            interrupted_by_sigterm(),
            Runner(client, face, max_cost) as r,
        ):
            yield r
    except KeyboardInterrupt:
        tell("\nInterrupted. The jobs that it ran are paused, and the same command goes on.")
        raise typer.Exit(FAILED) from None


def _preview(planned: "Planned", *, dry_run: bool, as_json: bool) -> None:
    if not dry_run:
        return tell(*planned.describe())
    if as_json:
        show_json(planned.to_json())
    else:
        show(*planned.describe())
    raise typer.Exit


def _deliver(report: "Report", html: Path | None, as_json: bool) -> None:
    from tiebreak.evals.page import as_html
    from tiebreak.evals.tables import as_text

    if html:
        with replacing(html) as out:
            out.write(as_html(report).encode())
        tell(f"Wrote {html}.")
    if as_json:
        show_json(report)
    else:
        show(*as_text(report))
