"""An item's page, a person's decision on it, and moving through a queue of items."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from tiebreak.client import Job, Trail
from tiebreak.job import Filters
from tiebreak.review.errors import InputError
from tiebreak.web.case import Case
from tiebreak.web.pages import ROWS_A_PAGE
from tiebreak.web.parameters import PageQuery, Queue, TheJob, ThePageQuery, filters_of
from tiebreak.web.rendering import link, render

router = APIRouter()

_ANSWER = "answer."


async def _typed(request: Request) -> dict[str, str]:
    # Browsers send every line break as CRLF.
    form = await request.form(max_files=0)
    return {name: str(value).replace("\r\n", "\n") for name, value in form.items()}


@router.get("/jobs/{id}/items/{position}")
def item_page(job: TheJob, position: int, query: ThePageQuery) -> Response:
    return _item_page(job, job.trail_at(position), query, {}, None)


@router.post("/jobs/{id}/items/{position}")
def decide(
    job: TheJob,
    position: int,
    query: ThePageQuery,
    typed: Annotated[dict[str, str], Depends(_typed)],
) -> Response:
    trail = job.trail_at(position)
    if typed.get("seen") != str(len(trail.history)):
        problem = "Not saved: this item's verdict changed after the page was loaded. Look again."
        return _item_page(job, trail, query, {"note": typed.get("note", "")}, problem)
    answers = {
        name.removeprefix(_ANSWER): typed[name] for name in typed if name.startswith(_ANSWER)
    }
    if "pick" in typed:
        answers = {job.settings.fields[0].name: typed["pick"]}
    # Only an item that the draw chose keeps the sample fair.
    drawn = job.next_in_sample() if query.queue == "sample" else None
    try:
        job.decide(
            trail.row.item,
            answer=answers or None,
            passed={"true": True, "false": False}.get(typed.get("passed", "")),
            note=typed.get("note", "").strip(),
            sampled=drawn is not None and drawn.row.position == position,
        )
    except InputError as error:
        return _item_page(job, trail, query, typed, str(error))
    onward = link(
        f"/jobs/{job.id}/{query.queue}", **filters_of(query), after=position, saved=position
    )
    return RedirectResponse(onward, 303)


@router.get("/jobs/{id}/{name}")
def next_in_queue(job: TheJob, name: Queue, query: ThePageQuery) -> Response:
    filters = filters_of(query)
    if name == "sample":
        rows = [trail.row] if (trail := job.next_in_sample()) else []
    else:
        wanted: Filters = {**filters, "status": "needs_review"} if name == "review" else filters
        rows = job.page(after=query.after, before=query.before, limit=1, **wanted)
    if not rows:
        query = query.model_copy(update={"queue": name})
        return render("queue_end.html", job=job.status(), query=query, filters=filters)
    page = f"/jobs/{job.id}/items/{rows[0].position}"
    queue = None if name == "browse" else name
    return RedirectResponse(link(page, queue=queue, **filters, saved=query.saved), 303)


def _item_page(
    job: Job, trail: Trail, query: PageQuery, typed: Mapping[str, str], problem: str | None
) -> Response:
    return render(
        f"{job.settings.kind}.html",
        400 if problem else 200,
        job=job.status(),
        settings=job.settings,
        case=Case(job.settings, trail),
        row=trail.row,
        query=query,
        filters=filters_of(query),
        rows_a_page=ROWS_A_PAGE,
        typed=typed,
        problem=problem,
    )
