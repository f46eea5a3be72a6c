"""How commands talk to the supervisor: a socket, so that keys pass through memory only."""

import json
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tiebreak.stack.home import Home

Message = dict[str, Any]


def _address(home: Home) -> str:
    return str(home.short / "run/control.sock")


def ask(home: Home, request: Message, timeout: float) -> Message | None:
    """The supervisor's reply, or None if it is not listening or went away."""
    with socket.socket(socket.AF_UNIX) as connection, suppress(OSError, ValueError):
        connection.settimeout(timeout)
        connection.connect(_address(home))
        _send(connection, request)
        return _receive(connection)
    return None


class Listener:
    def __init__(self, home: Home) -> None:
        (home.run / "control.sock").unlink(missing_ok=True)
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(_address(home))
        self._socket.listen()

    def serve_one(self, answer: Callable[[Message], Message], timeout: float) -> None:
        self._socket.settimeout(timeout)
        # A command may be interrupted at any point of the exchange.
        with suppress(TimeoutError, ConnectionError, json.JSONDecodeError):
            connection, _ = self._socket.accept()
            with connection:
                connection.settimeout(2)
                _send(connection, answer(_receive(connection)))


def _send(connection: socket.socket, message: Message) -> None:
    connection.sendall(json.dumps(message).encode() + b"\n")


def _receive(connection: socket.socket) -> Message:
    with connection.makefile("rb") as stream:
        return dict(json.loads(stream.readline()))
