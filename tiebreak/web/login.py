"""Signing a browser in and out."""

import re
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse

from tiebreak.web.access import SESSION_SECONDS, Token
from tiebreak.web.rendering import render

# Anyone may post here, so a body is kept small.
router = APIRouter(max_body_size=16_384)

_OUR_PAGE = re.compile(r"/jobs(/\w+)+", re.ASCII)


@router.get("/login")
def sign_in_by_link(
    request: Request,
    token: str | None = None,
    wanted: Annotated[str, Query(alias="next")] = "/",
    failed: bool = False,
) -> Response:
    if token is not None:
        return _sign_in(request, token, wanted)
    return render("login.html", wanted=wanted, failed=failed)


@router.post("/login")
def sign_in_by_form(
    request: Request,
    token: Annotated[str, Form()] = "",
    wanted: Annotated[str, Form(alias="next")] = "/",
) -> Response:
    return _sign_in(request, token, wanted)


@router.post("/logout")
def sign_out(request: Request) -> Response:
    response = RedirectResponse("/login", 303)
    response.delete_cookie(request.app.state.token.cookie)
    return response


def _sign_in(request: Request, given: str, wanted: str) -> Response:
    """Always a redirect, so that no page has a token in its address to pass on as a referrer."""
    token: Token = request.app.state.token
    wanted = wanted if _OUR_PAGE.fullmatch(wanted) else "/"
    if not token.matches(given):
        return RedirectResponse(f"/login?{urlencode({'failed': 1, 'next': wanted})}", 303)
    response = RedirectResponse(wanted, 303)
    response.set_cookie(
        token.cookie,
        token.new_session(),
        max_age=SESSION_SECONDS,
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https",
    )
    return response
