"""What the engine knows about a job that never changes."""

from decimal import Decimal
from functools import lru_cache

from tiebreak.models import jobs
from tiebreak.models.database import Database
from tiebreak.providers import prices
from tiebreak.review.calls import Request, Usage
from tiebreak.review.requests import RequestWriter
from tiebreak.review.settings import JobSettings


class JobSpec:
    def __init__(self, job: str, settings: JobSettings) -> None:
        self.id = job
        self.settings = settings
        self.writer = RequestWriter(settings)
        self.replayed = settings.mode == "replayed"

    def cost(self, request: Request, usage: Usage) -> Decimal | None:
        settings = self.settings
        return prices.cost(request.model, usage, batch=settings.batch, prices=settings.prices)

    def ceiling(self, request: Request) -> Decimal | None:
        return prices.ceiling(request, batch=self.settings.batch, prices=self.settings.prices)


@lru_cache(maxsize=256)
def job_spec(database: Database, job: str) -> JobSpec:
    """Raises NotFoundError for a deleted job."""
    return JobSpec(job, jobs.describe(database, job)[0])
