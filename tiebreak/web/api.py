"""The JSON API on stored jobs."""

from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from tiebreak.client import Job
from tiebreak.reports.exports import MEDIA_TYPES
from tiebreak.web.downloads import ExportQuery, download
from tiebreak.web.parameters import JOB_ID, FilterQuery, Position, TheClient, TheJob, filters_of
from tiebreak.web.schemas import (
    Cap,
    Decision,
    JobBody,
    JobPage,
    Retried,
    RowBody,
    TrailBody,
    VerdictPage,
    api_router,
)

router = api_router()

_LARGEST_PAGE = 1_000


class VerdictQuery(FilterQuery):
    after: Position = Field(0, description="The `next` of the page before.")
    limit: int = Field(100, ge=1, le=_LARGEST_PAGE)


@router.get("", response_model=JobPage)
def list_jobs(
    client: TheClient,
    limit: Annotated[int, Query(ge=1, le=_LARGEST_PAGE)] = 50,
    before: Annotated[str | None, Query(pattern=JOB_ID)] = None,
) -> Response:
    """The newest first."""
    jobs = client.jobs(limit=limit + 1, before=before)
    following = jobs[limit - 1].id if len(jobs) > limit else None
    return JSONResponse({"jobs": [job.to_json() for job in jobs[:limit]], "next": following})


@router.get("/{id}", response_model=JobBody)
def get_job(job: TheJob) -> Response:
    """Progress, tokens and spend. `reason` says why a job is paused, or what it waits for."""
    return _status(job)


@router.get("/{id}/verdicts", response_model=VerdictPage)
def list_verdicts(job: TheJob, query: Annotated[VerdictQuery, Query()]) -> Response:
    """Current verdicts in input order. Every filter given must hold."""
    rows = job.page(after=query.after, limit=query.limit + 1, **filters_of(query))
    following = rows[query.limit - 1].position if len(rows) > query.limit else None
    verdicts = [row.to_json() for row in rows[: query.limit]]
    return JSONResponse({"verdicts": verdicts, "next": following})


@router.get("/{id}/trail", response_model=TrailBody)
def get_trail(job: TheJob, item: str) -> Response:
    """Every call, attempt and verdict of the item whose id is `item`."""
    return JSONResponse(job.trail(item).to_json())


@router.get("/{id}/sample", response_model=TrailBody, responses={204: {"description": "No more."}})
def next_in_sample(job: TheJob) -> Response:
    """The next item of the random sample: the same one until it is decided with `sampled`."""
    trail = job.next_in_sample()
    return JSONResponse(trail.to_json()) if trail else Response(status_code=204)


@router.post("/{id}/decisions", response_model=RowBody)
def decide_item(job: TheJob, decision: Decision) -> Response:
    """Record a person's decision. The model's verdict stays in the item's history."""
    item = str(decision.item)
    job.decide(item, **decision.model_dump(exclude={"item"}))
    return JSONResponse(job.trail(item).row.to_json())


@router.get(
    "/{id}/export",
    response_class=Response,
    responses={200: {"content": {kind: {} for kind in MEDIA_TYPES.values()}}},
)
def export_verdicts(job: TheJob, query: Annotated[ExportQuery, Query()]) -> Response:
    """Every matching verdict as a file, with the input's own columns."""
    return download(job, query)


@router.post("/{id}/pause", response_model=JobBody)
def pause_job(job: TheJob) -> Response:
    """Start no more calls. Those in flight are still recorded."""
    job.pause()
    return _status(job)


@router.post("/{id}/resume", response_model=JobBody)
def resume_job(job: TheJob, cap: Cap | None = None) -> Response:
    """Go on with a paused job, or change a running job's cap."""
    job.resume(max_cost=cap.max_cost if cap else None)
    return _status(job)


@router.post("/{id}/retry", response_model=Retried)
def retry_job(job: TheJob, cap: Cap | None = None) -> Response:
    """Run the failed calls again, keeping the good ones. `retried` counts the items."""
    retried = job.retry(max_cost=cap.max_cost if cap else None)
    return JSONResponse(job.status().to_json() | {"retried": retried})


@router.post("/{id}/cancel", response_model=JobBody)
def cancel_job(job: TheJob) -> Response:
    """Stop for good, keeping the results so far."""
    job.cancel()
    return _status(job)


@router.delete("/{id}", status_code=204)
def delete_job(job: TheJob) -> None:
    """Stop the job, and erase its items, replies and verdicts."""
    job.delete()


def _status(job: Job) -> Response:
    return JSONResponse(job.status().to_json())
