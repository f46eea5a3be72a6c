"""ask and audit: a job of one item, typed on the command line."""

import os
import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from tiebreak.cli.flags import Sectioned
from tiebreak.cli.job_options import INPUT_KEYS, Yes, with_job_options
from tiebreak.cli.starting import DryRun, open_client, preview, run_attended
from tiebreak.cli.terminal import FAILED, AsJson, show, show_json, tell
from tiebreak.reports.wording import mode_notice, one_line
from tiebreak.review.errors import InputError

if TYPE_CHECKING:
    from tiebreak.options import Options

Context = Annotated[
    str | None, typer.Option("--context", metavar="TEXT", help="Sources or rules to judge by.")
]

_FOR_FILES = (*INPUT_KEYS, "replay", "sample", "max_in_flight")
_FOR_QUESTIONS = (
    *("threshold", "rounds", "share"),
    *("choices", "answer_type", "tolerance", "quote", "field"),
)


def register(app: typer.Typer) -> None:
    for command in (ask, audit):
        app.command(cls=Sectioned)(command)


@with_job_options(without=(*_FOR_FILES, "always_adjudicate", "critic"))
def ask(
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="The text, or - for stdin.")],
    options: "Options",
    context: Context = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Answer one question, with a second opinion."""
    _review("question", question, {"context": context}, options, dry_run, yes, as_json)


@with_job_options(without=(*_FOR_FILES, *_FOR_QUESTIONS))
def audit(
    output: Annotated[str, typer.Argument(metavar="TEXT", help="The text, or - for stdin.")],
    options: "Options",
    prompt: Annotated[
        str | None, typer.Option("--prompt", metavar="TEXT", help="What the text answers.")
    ] = None,
    context: Context = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Have a panel of critics check one text."""
    _review(
        "output", output, {"prompt": prompt, "context": context}, options, dry_run, yes, as_json
    )


def _review(
    kind: str,
    text: str,
    extras: dict[str, str | None],
    options: "Options",
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    from tiebreak.options import JobOptions
    from tiebreak.reports.trail import describe_cost, describe_verdict
    from tiebreak.review.items import Item
    from tiebreak.review.text import storable

    for given in filter(None, (text, *extras.values())):
        if os.path.isfile(given):  # noqa: PTH113 - Path.is_file raises on long text.
            raise InputError(
                f"{given} is a file, and only its name would be sent. Give its text instead: "
                f'"$(cat {shlex.quote(given)})"'
            )
    if text == "-":
        text = sys.stdin.read().removeprefix("\ufeff")
    if not text.strip():
        raise InputError(f"The {kind} is empty.")
    parsed = JobOptions(**options)
    if parsed.kind not in (None, kind):
        other = "audit" if kind == "question" else "ask"
        raise InputError(f"Those options are for {parsed.kind}s. Use `tiebreak {other}`.")
    item = Item("1")
    for name, value in {kind: text, **extras}.items():
        setattr(item, name, storable(value) if value else None)
    with open_client() as client:
        plan = client.plan([item], **options)
        plan.name = one_line(text, 60)
        if dry_run or plan.needs_confirmation or parsed.submission.preset or len(plan.readers) > 1:
            preview(plan, options, dry_run=dry_run, as_json=as_json)
        job, summary = run_attended(client, plan, yes=yes)
        (row,) = job.verdicts() if not summary.remaining else job.verdicts(status="pending")
    if as_json:
        show_json({"job": job.id, **row.to_json()})
    else:
        show(
            *filter(None, [mode_notice(row.mode)]),
            *describe_verdict(row, job.settings),
            describe_cost(row),
        )
    tell(summary.reason or f"See the whole trail with `tiebreak show {job.id} {row.item}`.")
    raise typer.Exit(FAILED if row.status in ("failed", "pending") else 0)
