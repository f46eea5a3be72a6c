"""jobs, status, verdicts and show. They need the database only."""

import sys
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO, Literal, get_args

import typer

from tiebreak.cli.flags import Sectioned, section, with_flags
from tiebreak.cli.output_file import check_is_not_input, check_writable, replacing
from tiebreak.cli.starting import open_client
from tiebreak.cli.terminal import AsJson, JobId, show, show_json, show_lines, table_width, tell
from tiebreak.reports.wording import count, mode_notice, printable, spend
from tiebreak.review.errors import InputError

if TYPE_CHECKING:
    from tiebreak.client import Job, Summary, VerdictRow

Format = Literal["table", "jsonl", "csv", "xlsx"]

_SMALL_JOB = 25
_FILTERS = section(
    "Filters, which must all hold",
    ("--status", str, "STATUS", "decided, needs_review, failed or pending."),
    ("--decided-by", str, "WHO", "Such as agreement, resolver, adjudicator or human."),
    ("--answer", str, "TEXT", "This answer, whatever its case and spacing."),
    ("--min-confidence", float, "C", "At least this confident, from 0 to 1."),
    ("--max-confidence", float, "C", "At most this confident."),
    ("--field", str, "NAME", "Apply the four filters above to this named field."),
    ("--passed/--not-passed", bool, None, "Outputs that passed, or that did not."),
    ("--dimension", str, "NAME", "With a confirmed issue of this kind, such as accuracy."),
    ("--severity", str, "LEVEL", "With a confirmed issue at least low, medium, high or critical."),
    ("--search", str, "TEXT", "With these words in its id, text or answer."),
)


def register(app: typer.Typer) -> None:
    for command in (jobs, status, verdicts):
        app.command(cls=Sectioned)(command)
    app.command("show")(show_item)


def jobs(
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List the newest jobs."""
    from tiebreak.reports.table import table

    with open_client() as client:
        found = client.jobs(limit=min(limit, sys.maxsize - 1) + 1)
    if as_json:
        show_json([summary.to_json() for summary in found[:limit]])
    elif found:
        header = ("job", "created", "state", "items", "strategy", "cost", "name")
        show_lines(table(header, map(_job_row, found[:limit])))
    else:
        tell("There are no jobs yet. Start one with `tiebreak run FILE`.")
    if len(found) > limit:
        tell("There are older jobs. --limit lists more.")


def status(job_id: JobId, as_json: AsJson = False) -> None:
    """Show where a job stands, and why it waits."""
    with open_client() as client:
        job = client.job(job_id)
        if as_json:
            show_json(job.status().to_json())
        else:
            show_summary(job, job.status())


@with_flags("filters", _FILTERS)
def verdicts(
    job_id: JobId,
    filters: dict[str, Any],
    format: Annotated[
        Format | None, typer.Option(help="A table, unless the file's extension says otherwise.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write to this file.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="The first N only.")] = None,
) -> None:
    """List or export a job's verdicts, in input order."""
    format = format or _format_of(file)
    if file:
        check_writable(file)
    elif format == "xlsx" and sys.stdout.isatty():
        raise InputError("A workbook cannot be shown in a terminal. Add -o verdicts.xlsx.")
    with open_client() as client:
        job = client.job(job_id)
        summary = job.status()
        check_is_not_input(file, summary.name)
        found = islice(job.verdicts(**filters), limit and min(limit, sys.maxsize))
        # A bad filter shows here, before anything is written.
        first = list(islice(found, 1))
        if file:
            with replacing(file) as out:
                _write(job, chain(first, found), format, out)
            tell(f"Wrote {file}.")
        else:
            _print(job, chain(first, found), format)
    if filters and not first:
        tell("No item matches.")
    if summary.remaining and filters.get("status") != "pending":
        pending = count(summary.remaining, "item is", "items are")
        tell(f"The job is {summary.state}, and {pending} pending: --status pending lists them.")


def show_item(
    job_id: JobId,
    item: Annotated[str, typer.Argument(metavar="ITEM", help="The item's id.")],
    as_json: AsJson = False,
) -> None:
    """Show one item's whole trail: every reply, attempt and verdict."""
    from tiebreak.reports.trail import describe_trail

    with open_client() as client:
        job = client.job(job_id)
        trail = job.trail(item)
    if as_json:
        show_json(trail.to_json())
    else:
        show_lines(describe_trail(trail, job.settings))


def show_summary(job: "Job", summary: "Summary", *remarks: str) -> None:
    from tiebreak.reports.summary import describe_job, next_steps
    from tiebreak.reports.table import verdict_table

    if summary.remaining < summary.total <= _SMALL_JOB:
        show(*verdict_table(job.verdicts(), job.settings, table_width() or 120), "")
    show(*describe_job(summary), "", *remarks, *next_steps(summary))


def _job_row(job: "Summary") -> list[str]:
    created = f"{job.created_at.astimezone():%Y-%m-%d %H:%M}"
    items = f"{job.total - job.remaining:,}/{job.total:,}"
    items += f", {job.failed:,} failed" * bool(job.failed)
    return [
        job.id,
        created,
        job.state,
        items,
        job.strategy,
        spend(job.cost_usd, job.mode),
        job.name,
    ]


def _format_of(file: Path | None) -> Format:
    if not file:
        return "table"
    formats: tuple[Format, ...] = get_args(Format)
    for format in formats:
        if file.suffix.lower() == f".{format}":
            return format
    raise InputError(f"End the name of {file} in .xlsx, .csv or .jsonl, or give --format.")


def _table(job: "Job", rows: "Iterable[VerdictRow]", width: int | None) -> Iterable[str]:
    from tiebreak.reports.table import verdict_table

    notice = filter(None, [mode_notice(job.settings.mode)])
    return chain(verdict_table(rows, job.settings, width), notice)


def _write(job: "Job", rows: "Iterable[VerdictRow]", format: Format, out: BinaryIO) -> None:
    from tiebreak.reports.exports import export

    if format == "table":
        out.writelines(f"{line}\n".encode() for line in _table(job, rows, None))
    else:
        export(rows, job.settings, job.metadata_columns, format, out)


def _print(job: "Job", rows: "Iterable[VerdictRow]", format: Format) -> None:
    from tiebreak.reports.exports import export_chunks

    if format == "table":
        show_lines(_table(job, rows, table_width()))
    elif format != "xlsx" and sys.stdout.isatty():
        chunks = export_chunks(rows, job.settings, job.metadata_columns, format)
        sys.stdout.writelines(printable(chunk.decode("utf-8-sig")) for chunk in chunks)
    else:
        _write(job, rows, format, sys.stdout.buffer)
    sys.stdout.flush()
