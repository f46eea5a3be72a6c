"""run, submit and wait."""

from typing import TYPE_CHECKING, Annotated

import typer

from tiebreak.cli.flags import Sectioned
from tiebreak.cli.job_options import Yes, with_job_options
from tiebreak.cli.reading import show_summary
from tiebreak.cli.starting import DryRun, open_client, preview, run_attended, start
from tiebreak.cli.terminal import FAILED, AsJson, JobId, show, show_json, tell

if TYPE_CHECKING:
    from tiebreak.client import Job, Summary
    from tiebreak.options import Options

Input = Annotated[
    str, typer.Argument(metavar="FILE", help="A file, a folder of documents, or - for stdin.")
]
Name = Annotated[
    str | None, typer.Option("--name", metavar="TEXT", help="The job's name, if not the file's.")
]


def register(app: typer.Typer) -> None:
    for command in (run, submit, wait):
        app.command(cls=Sectioned)(command)


@with_job_options()
def run(
    file: Input,
    options: "Options",
    dry_run: DryRun = False,
    yes: Yes = False,
    name: Name = None,
    as_json: AsJson = False,
) -> None:
    """Review a file, show progress and print the summary.

    Ctrl-C pauses the job, and the same command goes on with it.
    """
    with open_client() as client:
        plan = client.plan(file, **options)
        preview(plan, options, dry_run=dry_run, as_json=as_json)
        _finish(*run_attended(client, plan, yes=yes, name=name), as_json)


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
        plan = client.plan(file, **options)
        preview(plan, options, dry_run=dry_run, as_json=as_json)
        job = start(client, plan, yes=yes, name=name)
        if as_json:
            show_json(job.status().to_json())
        else:
            show(job.id)
        tell(f"Follow it with `tiebreak wait {job.id}`.")


def wait(job_id: JobId, as_json: AsJson = False) -> None:
    """Follow a job until it stops, and print the summary.

    Ctrl-C leaves the job running.
    """
    with open_client() as client:
        job = client.job(job_id)
        try:
            summary = job.wait(progress=True)
        except KeyboardInterrupt:
            tell(f"\nThe job goes on. `tiebreak pause {job.id}` stops its spending.")
            raise typer.Exit(FAILED) from None
        _finish(job, summary, as_json)


def _finish(job: "Job", summary: "Summary", as_json: bool) -> None:
    if as_json:
        show_json(summary.to_json())
    else:
        show_summary(job, summary)
    raise typer.Exit(0 if summary.state == "done" and not summary.failed else FAILED)
