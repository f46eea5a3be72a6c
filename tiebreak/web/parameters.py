"""What the API and the pages both read from a request."""

from typing import Annotated, Any, Literal, cast

from fastapi import Depends, Path, Query, Request
from pydantic import ConfigDict, Field, model_validator

from tiebreak.client import Client, Job
from tiebreak.job import Filters
from tiebreak.models.verdicts import VerdictFilter

Position = Annotated[int, Field(ge=0, lt=2**31)]
Queue = Literal["browse", "review", "sample"]
JOB_ID = r"^[A-Za-z0-9]+$"


async def _client(request: Request) -> Client:
    return cast("Client", request.app.state.client)


TheClient = Annotated[Client, Depends(_client)]


def _job(client: TheClient, job_id: Annotated[str, Path(alias="id")]) -> Job:
    return client.job(job_id)


TheJob = Annotated[Job, Depends(_job)]


def filters_of(query: VerdictFilter) -> Filters:
    """The filters that are set, without whatever else a subclass adds."""
    chosen = query.model_dump(include=set(VerdictFilter.model_fields), exclude_none=True)
    return cast("Filters", chosen)


class FilterQuery(VerdictFilter):
    # FastAPI warns about a model whose building is put off until the first request.
    model_config = ConfigDict(defer_build=False)


class PageQuery(FilterQuery):
    """A page's address: the filters, a place in the list, and what has just been done."""

    model_config = ConfigDict(extra="ignore")

    after: Position = 0
    before: Position | None = None
    queue: Queue = "browse"
    saved: Position | None = None
    retried: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, values: dict[str, Any]) -> dict[str, Any]:
        # A form sends its empty controls too.
        return {name: value for name, value in values.items() if value != ""}


ThePageQuery = Annotated[PageQuery, Query()]
