"""The application: the API, the pages and the guard around them."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from tiebreak.client import Client
from tiebreak.web import api, errors, login, monitoring, pages, reviewing, submitting
from tiebreak.web.access import MAX_BODY_BYTES, Guard, Token

_DESCRIPTION = """\
Send the server's token as `Authorization: Bearer TOKEN`. Money is in US dollars. Results whose \
`mode` is `simulated` or `replayed` came from no live model, and nothing was spent on them."""


def create_app(client: Client, token: str) -> ASGIApp:
    app = FastAPI(
        title="Tiebreak",
        version=version("tiebreak"),
        description=_DESCRIPTION,
        # Both viewers load their code from another host.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        max_body_size=MAX_BODY_BYTES,
        # Traces would hold URLs, and so the sign-in link.
        telemetry={"exclude": lambda scope: True},
    )
    app.state.client, app.state.token = client, Token(token)
    for module in (submitting, api, monitoring):
        app.include_router(module.router)
    for module in (login, pages, reviewing):
        app.include_router(module.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("tiebreak.web", "static")]))
    errors.install(app)
    return Guard(app, app.state.token)
