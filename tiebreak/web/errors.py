"""Errors as replies: JSON for programs, and a page for people."""

import re
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tiebreak.options import Options
from tiebreak.review.errors import (
    ConfirmationNeededError,
    InputError,
    NotFoundError,
    ServiceError,
)
from tiebreak.review.text import storable
from tiebreak.web.rendering import render

_STATUSES = {
    ClientDisconnect: 400,
    InputError: 400,
    NotFoundError: 404,
    ConfirmationNeededError: 409,
    ServiceError: 503,
}
_CODES = {
    400: "invalid_input",
    401: "unauthorized",
    409: "confirmation_needed",
    413: "too_large",
    503: "unavailable",
}
_FLAG = re.compile(r"(?<= )--([a-z][a-z-]*)")


def is_for_programs(request: Request) -> bool:
    return str(request.scope["path"]).startswith(("/api/", "/metrics", "/health", "/openapi"))


def refusal(request: Request, status: int, message: str) -> Response:
    message = storable(message)
    if not is_for_programs(request):
        return render("error.html", status, title=HTTPStatus(status).phrase, message=message)
    code = _CODES.get(status, HTTPStatus(status).name.lower())
    return JSONResponse({"error": code, "detail": _FLAG.sub(_as_option, message)}, status)


def install(app: FastAPI) -> None:
    for kind in (*_STATUSES, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _explain)


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = refusal(request, error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, RequestValidationError):
        # Without the values, which may be long or private.
        lines = (
            f"{'.'.join(map(str, problem['loc'][1:])) or problem['loc'][0]}: {problem['msg']}"
            for problem in error.errors()
        )
        return refusal(request, 400, "\n".join(lines))
    for kind in type(error).__mro__:
        if kind in _STATUSES:
            return refusal(request, _STATUSES[kind], str(error))
    return refusal(request, 500, "Something went wrong in Tiebreak. The server's log says what.")


def _as_option(flag: re.Match[str]) -> str:
    """Messages name the command line's flags, which the API spells as keys."""
    name = flag[1].replace("-", "_")
    return f"`{name}`" if name in (*Options.__annotations__, "yes") else flag[0]
