"""run, submit and wait."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tiebreak.cli.flags import Sectioned, section, with_flags
from tiebreak.cli.job_options import Yes, with_job_options
from tiebreak.cli.reading import show_summary
from tiebreak.cli.starting import DryRun, open_client, preview, run_attended, start
from tiebreak.cli.terminal import FAILED, GATE_MISSED, AsJson, JobId, show, show_json, tell

if TYPE_CHECKING:
    from tiebreak.cli.gating import Gating
    from tiebreak.client import Client, Job, Plan, Summary
    from tiebreak.options import Options

Input = Annotated[
    str, typer.Argument(metavar="FILE", help="A file, a folder of documents, or - for stdin.")
]
Name = Annotated[
    str | None, typer.Option("--name", metavar="TEXT", help="The job's name, if not the file's.")
]

_GATES = section(
    "Quality gates (a miss exits 3)",
    ("--min-pass-rate", float, "SHARE", "The share of all outputs that must pass, such as 0.95."),
    (
        "--fail-on",
        str,
        "SEVERITY",
        "Fail outputs with an issue from low, medium, high or critical up.",
    ),
    ("--max-unjudged", float, "SHARE", "The share that may fail to run or need review (0)."),
    ("--baseline", str, "JOB|EXPORT", "Miss on a drop beyond noise since this job or export."),
    ("--junit", Path, "FILE", "Write JUnit XML, with a test case for each item."),
)


def register(app: typer.Typer) -> None:
    for command in (run, submit, wait):
        app.command(cls=Sectioned)(command)


def _gating(flags: dict[str, Any]) -> "Gating | None":
    if not flags:
        return None
    from tiebreak.cli.gating import Gating

    return Gating(flags)


@with_flags("gates", _GATES, _gating)
@with_job_options()
def run(
    file: Input,
    options: "Options",
    gates: "Gating | None",
    dry_run: DryRun = False,
    yes: Yes = False,
    name: Name = None,
    as_json: AsJson = False,
) -> None:
    """Review a file, show progress and print the summary.

    Ctrl-C pauses the job, and the same command goes on with it.
    """
    with open_client() as client:
        plan = _plan(client, file, options)
        if gates:
            gates.prepare_for_plan(client, plan)
        preview(plan, options, dry_run=dry_run, as_json=as_json)
        _finish(*run_attended(client, plan, yes=yes, name=name), gates, as_json)


@with_job_options()
def submit(
    file: Input,
    options: "Options",
    dry_run: DryRun = False,
    yes: Yes = False,
    name: Name = None,
    as_json: AsJson = False,
) -> None:
    """Start a job, print its id and return. The work goes on."""
    with open_client() as client:
        plan = _plan(client, file, options)
        preview(plan, options, dry_run=dry_run, as_json=as_json)
        client.services.require_keys(plan.settings)
        if twin := client.unfinished(plan):
            tell(f"Job {twin.id} has the same items and settings, and is not finished.")
        job = start(client, plan, yes=yes, name=name)
        if as_json:
            show_json(job.status().to_json())
        else:
            show(job.id)
        tell(f"Follow it with `tiebreak wait {job.id}`.")


@with_flags("gates", _GATES, _gating)
def wait(job_id: JobId, gates: "Gating | None", as_json: AsJson = False) -> None:
    """Follow a job until it stops, and print the summary.

    Ctrl-C leaves the job running.
    """
    with open_client() as client:
        job = client.job(job_id)
        if gates:
            gates.prepare_for_job(client, job)
        try:
            summary = job.wait(progress=True)
        except KeyboardInterrupt:
            tell(f"\nThe job goes on. `tiebreak pause {job.id}` stops its spending.")
            raise typer.Exit(FAILED) from None
        _finish(job, summary, gates, as_json)


def _plan(client: "Client", file: str, options: "Options") -> "Plan":
    plan = client.plan(file, **options)
    nearby = (folder / "job.toml" for folder in (Path(file), Path(file).parent))
    if not options.get("config") and (config := next(filter(Path.is_file, nearby), None)):
        plan.notes.append(f"{config} is not being used. To use it, add --config {config}.")
    return plan


def _finish(job: "Job", summary: "Summary", gating: "Gating | None", as_json: bool) -> None:
    report = gating.apply(job, summary) if gating else None
    remarks = [*report.lines(), ""] if report else []
    if as_json:
        tell(*remarks)
        show_json(summary.to_json() | ({"gate": report.to_json()} if report else {}))
    else:
        show_summary(job, summary, *remarks)
    if summary.state != "done":
        raise typer.Exit(FAILED)
    # A gate has already weighed the failed items against its tolerance.
    if report:
        raise typer.Exit(0 if report.met else GATE_MISSED)
    raise typer.Exit(FAILED if summary.failed else 0)
