"""`POST /api/jobs`: items as JSON or as an uploaded file, and never a path on the server."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import Header, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, create_model
from starlette.datastructures import UploadFile

from tiebreak.client import Client, Plan
from tiebreak.estimate import Estimate
from tiebreak.inputs import Source
from tiebreak.options import Options, parse
from tiebreak.review.errors import InputError
from tiebreak.review.text import storable
from tiebreak.web.parameters import TheClient
from tiebreak.web.schemas import CostRange, DryRun, JobBody, api_router

router = api_router()

# `config` names a file on the server. The others are `Client.plan`'s own parameters.
_NEVER_OPTIONS = ("config", "source", "self")
_LONGEST_FILE_NAME = 60


class _Submission(BaseModel):
    # Unknown keys go on to the client, which suggests the nearest option.
    model_config = ConfigDict(extra="allow")

    name: str | None = Field(None, max_length=200)
    yes: bool = Field(False, description="Confirms a live job that may cost over $25.")
    dry_run: bool = Field(False, description="Check and price the job, and store nothing.")


_options: dict[str, Any] = {
    name: (kind, None)
    for name, kind in Options.__annotations__.items()
    if name not in _NEVER_OPTIONS
}
_JobOptions = create_model("JobOptions", __base__=_Submission, **_options)


def _request_body() -> dict[str, Any]:
    options = _JobOptions.model_json_schema()
    options["additionalProperties"] = False
    items = {"type": "array", "minItems": 1, "items": {"type": ["object", "string"]}}
    file = {"type": "string", "format": "binary"}
    as_json = {
        "schema": options
        | {"title": "NewJob", "properties": {"items": items, **options["properties"]}}
        | {"required": ["items"]},
        "example": {"items": [{"id": "q1", "question": "What is 17 * 23?"}], "simulate": True},
    }
    as_upload = {
        "schema": {
            "type": "object",
            "properties": {"file": file, "options": options},
            "required": ["file"],
        }
    }
    content = {"application/json": as_json, "multipart/form-data": as_upload}
    return {"requestBody": {"required": True, "content": content}}


@router.post(
    "",
    status_code=201,
    response_model=JobBody,
    responses={200: {"model": DryRun, "description": "The result of a dry run."}},
    openapi_extra=_request_body(),
)
async def submit_job(
    request: Request,
    client: TheClient,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255)] = None,
) -> Response:
    """Start a job. The same request with the same `Idempotency-Key` gives the first job again."""
    if request.query_params:
        # Ignoring `?dry_run=true` would start a job that spends.
        raise InputError("Options go in the body, or in an upload's `options`, not in the URL.")
    match request.headers.get("content-type", "").partition(";")[0].strip().lower():
        case "application/json":
            body = await request.body()
            return await run_in_threadpool(_submit_json, client, body, idempotency_key)
        case "multipart/form-data":
            async with request.form(max_files=2) as form:
                file, options = form.get("file"), form.get("options", "{}")
                if not isinstance(file, UploadFile) or form.keys() - {"file", "options"}:
                    raise InputError(
                        "Upload the items as `file`, with any options as one JSON object in "
                        "`options`: curl -F file=@items.csv -F 'options={\"simulate\": true}'"
                    )
                text = options if isinstance(options, str) else await options.read()
                return await run_in_threadpool(_submit_file, client, file, text, idempotency_key)
    raise HTTPException(415, "Send application/json, or a file as multipart/form-data.")


def _submit_json(client: Client, body: bytes, key: str | None) -> Response:
    values = _json_object(body, "The body")
    if not isinstance(items := values.pop("items", None), list):
        raise InputError("`items` must be a list of objects or strings. To send a file, upload it.")
    return _submit(client, items, values, key)


def _submit_file(client: Client, file: UploadFile, text: str | bytes, key: str | None) -> Response:
    values = _json_object(text, "`options`")
    with _saved(file) as path:
        return _submit(client, path, values, key)


def _submit(client: Client, source: Source, values: dict[str, Any], key: str | None) -> Response:
    if refused := [name for name in _NEVER_OPTIONS if name in values]:
        raise InputError(
            f"There is no option {refused[0]!r} over HTTP. Send the values themselves."
        )
    asked = parse(_JobOptions, values)
    plan = client.plan(source, **asked.model_dump(exclude=set(_Submission.model_fields)))
    if asked.dry_run:
        return JSONResponse(_dry_run(plan).model_dump())
    job = client.start(plan, yes=asked.yes, name=asked.name, idempotency_key=key)
    return JSONResponse(job.status().to_json(), 201, {"location": f"/api/jobs/{job.id}"})


def _json_object(text: str | bytes, what: str) -> dict[str, Any]:
    try:
        values = json.loads(text)
    except ValueError as error:
        raise InputError(f"{what} is not valid JSON: {error}.") from None
    except RecursionError:
        raise InputError(f"{what} is nested too deeply.") from None
    if not isinstance(values, dict):
        raise InputError(f"{what} must be a JSON object.")
    return values


@contextmanager
def _saved(file: UploadFile) -> Iterator[Path]:
    """The upload under its own name, which chooses its reader and names the job."""
    name = PureWindowsPath(storable(file.filename or "")).name[-_LONGEST_FILE_NAME:]
    with TemporaryDirectory(prefix="tiebreak-upload-") as folder:
        path = Path(folder, name if name.strip(".") else "upload")
        with path.open("wb") as copy:
            shutil.copyfileobj(file.file, copy)
        try:
            yield path
        except InputError as error:
            raise type(error)(str(error).replace(str(path), path.name)) from None


def _dry_run(plan: Plan) -> DryRun:
    def costs(estimate: Estimate) -> CostRange:
        return CostRange.model_validate(estimate, from_attributes=True)

    return DryRun(
        total=plan.total,
        mode=plan.settings.mode,
        strategy=plan.settings.strategy,
        mapping=plan.mapping,
        notes=plan.notes,
        readers={str(provider): roles for provider, roles in plan.readers.items()},
        estimate=costs(plan.estimate),
        alternatives={flag: costs(other) for flag, other in plan.alternatives().items()},
        needs_confirmation=plan.needs_confirmation,
    )
