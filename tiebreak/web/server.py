"""Running the HTTP API and the results page."""

import os
import secrets
import socket
from contextlib import suppress

import uvicorn

from tiebreak.client import Client
from tiebreak.review.errors import InputError
from tiebreak.settings import read_environment
from tiebreak.web.app import create_app

_GRACE_SECONDS = 5


def serve(host: str, port: int) -> None:
    environment = read_environment()
    token = environment.api_token or secrets.token_urlsafe(32)
    with _listen(host, port) as listener, Client(environment) as client:
        if not environment.database_url:
            client.services.database()  # So that no request waits for the local stack to start.
        address = _address(host, listener.getsockname()[1])
        # A token that the operator chose stays out of the output, which is often a log.
        print(address if environment.api_token else f"{address}login?token={token}", flush=True)
        with suppress(KeyboardInterrupt):
            server_for(client, token).run([listener])


def server_for(client: Client, token: str) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(client, token),
        # It would record the sign-in link, and what people search for.
        access_log=False,
        log_level="warning",
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    return uvicorn.Server(config)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        cause = os.strerror(n) if (n := getattr(error, "errno", None)) and n > 0 else error
        raise InputError(
            f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host."
        ) from None
    # asyncio leaves this off on a socket that it did not make, which costs 40 ms a reply.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(host: str, port: int) -> str:
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
