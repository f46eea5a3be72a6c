"""pause, resume, retry, cancel and delete. Each returns at once."""

from typing import Annotated

import typer

from tiebreak.cli.starting import open_client
from tiebreak.cli.terminal import JobId, can_ask, confirm, tell
from tiebreak.reports.wording import count, one_line

NewCap = Annotated[
    str | None, typer.Option(metavar="USD", help="A new cap, counting what is already spent.")
]


def register(app: typer.Typer) -> None:
    for command in (pause, resume, retry, cancel, delete):
        app.command()(command)


def pause(job_id: JobId) -> None:
    """Start no more calls. Those in flight are still recorded."""
    with open_client() as client:
        client.job(job_id).pause()
    tell(f"Paused job {job_id}. Go on with `tiebreak resume {job_id}`.")


def resume(job_id: JobId, max_cost: NewCap = None) -> None:
    """Go on with a paused job."""
    with open_client() as client:
        job = client.job(job_id)
        job.resume(max_cost=max_cost)
        if job.status().state == "done":
            tell(f"Job {job_id} is done. See `tiebreak status {job_id}`.")
        else:
            tell(f"Resumed job {job_id}. Follow it with `tiebreak wait {job_id}`.")


def retry(job_id: JobId, max_cost: NewCap = None) -> None:
    """Run a job's failed calls again, keeping its good ones."""
    with open_client() as client:
        job = client.job(job_id)
        items, is_paused = job.retry(max_cost=max_cost), job.status().state == "paused"
    if items and is_paused:
        tell(f"The job is paused. `tiebreak resume {job_id}` will retry {count(items, 'item')}.")
    elif items:
        tell(f"Retrying {count(items, 'item')}. Follow the job with `tiebreak wait {job_id}`.")
    else:
        tell(f"Job {job_id} has no failed call to retry.")


def cancel(job_id: JobId) -> None:
    """Stop a job for good, keeping its results so far."""
    with open_client() as client:
        client.job(job_id).cancel()
    tell(f"Cancelled job {job_id}. `tiebreak verdicts {job_id}` has its results so far.")


def delete(
    job_id: JobId,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Erase a job with its items, replies and verdicts."""
    with open_client() as client:
        job = client.job(job_id)
        if not yes and can_ask():
            summary = job.status()
            holds = f"{one_line(summary.name, 60)}, {count(summary.total, 'item')}"
            confirm(f"Erase job {job_id} ({holds}, {summary.state}) for good?")
        job.delete()
    tell(f"Deleted job {job_id}.")
