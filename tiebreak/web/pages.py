"""The list of jobs, and a job's page with its controls."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response
from fastapi.responses import RedirectResponse

from tiebreak.web.downloads import ExportQuery, download
from tiebreak.web.parameters import JOB_ID, TheClient, TheJob, ThePageQuery, filters_of
from tiebreak.web.rendering import link, render

router = APIRouter()

_JOBS_A_PAGE = 30
ROWS_A_PAGE = 50


@router.get("/")
def jobs_page(
    client: TheClient, before: Annotated[str | None, Query(pattern=JOB_ID)] = None
) -> Response:
    jobs = client.jobs(limit=_JOBS_A_PAGE + 1, before=before)
    has_older = len(jobs) > _JOBS_A_PAGE
    return render("jobs.html", jobs=jobs[:_JOBS_A_PAGE], before=before, has_older=has_older)


@router.get("/jobs/{id}")
def job_page(job: TheJob, query: ThePageQuery) -> Response:
    # The summary first: a page that shows a finished job stops refreshing, so it needs every row.
    summary, filters = job.status(), filters_of(query)
    rows = job.page(after=query.after, before=query.before, limit=ROWS_A_PAGE + 1, **filters)
    has_more, backwards = len(rows) > ROWS_A_PAGE, query.before is not None
    return render(
        "job.html",
        job=summary,
        settings=job.settings,
        query=query,
        filters=filters,
        rows=rows[-ROWS_A_PAGE:] if backwards else rows[:ROWS_A_PAGE],
        has_previous=has_more if backwards else query.after > 0,
        has_next=backwards or has_more,
    )


@router.get("/jobs/{id}/export")
def job_export(job: TheJob, query: Annotated[ExportQuery, Query()]) -> Response:
    return download(job, query)


@router.post("/jobs/{id}")
def control_job(
    job: TheJob,
    do: Annotated[Literal["pause", "resume", "retry", "cancel", "delete"], Form()],
    max_cost: Annotated[str | None, Form()] = None,
) -> Response:
    retried = None
    match do:
        case "pause":
            job.pause()
        case "resume":
            job.resume(max_cost=max_cost)
        case "retry":
            retried = job.retry()
        case "cancel":
            job.cancel()
        case "delete":
            job.delete()
            return RedirectResponse("/", 303)
    return RedirectResponse(link(f"/jobs/{job.id}", retried=retried), 303)
