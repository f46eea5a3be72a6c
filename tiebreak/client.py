"""The Python API. It writes to Postgres, and loads neither Celery nor a provider's SDK."""

from typing import Self, Unpack

from tiebreak.inputs import Source
from tiebreak.job import Job
from tiebreak.models import jobs, summaries
from tiebreak.models.summaries import Summary
from tiebreak.models.trails import Trail
from tiebreak.models.verdicts import VerdictRow
from tiebreak.options import JobOptions, Options
from tiebreak.plan import CONFIRM_ABOVE_USD, Plan
from tiebreak.review.errors import ConfirmationNeededError
from tiebreak.services import LocalServices, OwnServers, open_services
from tiebreak.settings import Environment, read_environment

__all__ = ["Client", "Job", "Plan", "Summary", "Trail", "VerdictRow"]


class Client:
    """Uses the servers that the environment names, or starts the local stack when it is needed."""

    def __init__(self, environment: Environment | None = None) -> None:
        self.services: OwnServers | LocalServices = open_services(environment or read_environment())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Running jobs go on."""
        self.services.close()

    def submit(
        self,
        source: Source,
        *,
        yes: bool = False,
        name: str | None = None,
        **options: Unpack[Options],
    ) -> Job:
        """Start a job on a file, a folder, an iterable or a DataFrame, and return at once."""
        return self.start(self.plan(source, **options), yes=yes, name=name)

    def plan(self, source: Source, **options: Unpack[Options]) -> Plan:
        """Read, check and price a job without storing anything or calling a model."""
        parsed = JobOptions(**options)
        keys = self.services.keys() if parsed.submission.preset == "diverse" else ()
        return Plan(source, parsed, keys)

    def start(
        self,
        plan: Plan,
        *,
        yes: bool = False,
        name: str | None = None,
        idempotency_key: str | None = None,
    ) -> Job:
        if plan.needs_confirmation and not yes:
            raise ConfirmationNeededError(
                f"This job may cost about ${plan.estimate.presumed:,.0f}, which is over "
                f"${CONFIRM_ABOVE_USD}. Confirm it with --yes, or set a cap with --max-cost."
            )
        self.services.prepare(plan.settings)
        new_job = plan.new_job(name, idempotency_key)
        return self.job(jobs.create(self.services.database(), new_job, plan.rows()))

    def unfinished(self, plan: Plan) -> Job | None:
        """The running or paused job with the same items and settings, if there is one."""
        twin = jobs.twin(self.services.database(), plan.digest, ("running", "paused"))
        return self.job(twin) if twin else None

    def twin(self, plan: Plan) -> Job | None:
        """As `unfinished`, but the job may also be done."""
        twin = jobs.twin(self.services.database(), plan.digest, ("running", "paused", "done"))
        return self.job(twin) if twin else None

    def on_same_items(self, plan: Plan) -> Job | None:
        """The newest job on the same items and in the same mode, whatever its other settings."""
        states = ("running", "paused", "done", "cancelled")
        found = jobs.twin(self.services.database(), plan.items_digest, states)
        return self.job(found) if found else None

    def job(self, job_id: str) -> Job:
        return Job(self.services, job_id)

    def jobs(self, *, limit: int | None = 50, before: str | None = None) -> list[Summary]:
        """The newest jobs first, or those older than the job `before`."""
        return summaries.summaries(self.services.database(), limit=limit, before=before)
