"""From a plan to a running job, and following it so that nothing is spent unattended."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from tiebreak.cli.terminal import FAILED, can_ask, confirm, show, show_json, tell
from tiebreak.reports.wording import money

if TYPE_CHECKING:
    from tiebreak.client import Client, Job, Plan, Summary
    from tiebreak.options import Options

DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Check the input and estimate the cost. Start nothing.")
]


def open_client() -> "Client":
    from tiebreak.client import Client

    return Client()


def preview(plan: "Plan", options: "Options", *, dry_run: bool, as_json: bool) -> None:
    """Say what the job will do. For a dry run that is the result, and the command ends."""
    from tiebreak.options import JobOptions
    from tiebreak.reports.preview import describe_plan, plan_to_json

    has_preset = JobOptions(**options).submission.preset is not None
    lines = describe_plan(plan, with_readers=has_preset or dry_run)
    if not dry_run:
        return tell(*lines)
    if as_json:
        show_json(plan_to_json(plan))
    else:
        show(*lines)
    raise typer.Exit


def start(client: "Client", plan: "Plan", *, yes: bool, name: str | None = None) -> "Job":
    """Start a new job, asking first if it is dear. A missing key is reported before that."""
    client.services.prepare(plan.settings)
    if plan.needs_confirmation and not yes and can_ask():
        confirm(f"This job may cost about {money(plan.estimate.presumed)}, with no cap. Run it?")
        yes = True
    return client.start(plan, yes=yes, name=name)


def run_attended(
    client: "Client", plan: "Plan", *, yes: bool, name: str | None = None
) -> "tuple[Job, Summary]":
    """Run the plan, or go on with its unfinished job, until it stops. An interrupt pauses it."""
    client.services.require_keys(plan.settings)
    job = None
    try:
        with interrupted_by_sigterm():
            if job := client.unfinished(plan) or _build_on_earlier_job(client, plan):
                tell(f"Going on with job {job.id}, which has the same items and settings.")
                job.resume(max_cost=plan.max_cost)
            else:
                job = start(client, plan, yes=yes, name=name)
                tell(f"Started job {job.id}.")
            return job, _follow(job)
    except KeyboardInterrupt:
        # The interrupt may have come between storing the job and hearing of it.
        if not (job := job or client.unfinished(plan)):
            tell("\nInterrupted. No job was started.")
            raise typer.Exit(FAILED) from None
    _pause(job)
    if job.status().state == "paused":
        tell(f"\nPaused job {job.id}. The same command goes on with it.")
    return job, job.status()


def _follow(job: "Job") -> "Summary":
    try:
        return job.wait(progress=True)
    except OSError:
        _pause(job)  # The terminal has gone, and the progress bar with it.
        raise


def _pause(job: "Job") -> None:
    if job.status().state == "running":
        job.pause("Interrupted.")


def _build_on_earlier_job(client: "Client", plan: "Plan") -> "Job | None":
    """Turn reuse on if only an option has changed since a pause. Gives a job to go on with."""
    earlier = client.on_same_items(plan)
    if not earlier or plan.settings.mode != "live" or "reuse" in plan.settings.model_fields_set:
        return None
    summary = earlier.status()
    if summary.state != "paused":
        if summary.calls:
            tell(f"Job {earlier.id} has replies for these items. --reuse would take them for free.")
        return None
    tell(f"Job {earlier.id} is paused on these items. Replies that it paid for will be reused.")
    plan.settings = plan.settings.model_copy(update={"reuse": True})
    return client.unfinished(plan)


@contextmanager
def interrupted_by_sigterm() -> Iterator[None]:
    """That is how CI systems and `timeout` stop a command. So is SIGHUP, except under `nohup`."""
    before = {
        number: signal.signal(number, signal.default_int_handler)
        for number in (signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) is not signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
