"""The least HTTP/1.1 that serves the SDKs, with a hand on the socket so that it can misbehave."""

import asyncio
from collections.abc import Callable, Mapping
from typing import cast

import httptools


class HttpRequest:
    def __init__(self, transport: asyncio.Transport, closed: asyncio.Event) -> None:
        self.method = ""
        self.target = ""
        self.headers: dict[str, str] = {}
        self.body = bytearray()
        self.keep_alive = True
        self.closed = closed
        self._transport = transport

    def respond(
        self,
        status: int,
        body: bytes,
        headers: Mapping[str, str] | None = None,
        *,
        only_half: bool = False,
    ) -> None:
        if self._transport.is_closing():
            return
        fields = {
            "content-type": "application/json",
            **(headers or {}),
            "content-length": len(body),
        }
        head = "".join([f"{name}: {value}\r\n" for name, value in fields.items()])
        sent = body[: len(body) // 2] if only_half else body
        self._transport.write(f"HTTP/1.1 {status} \r\n{head}\r\n".encode() + sent)
        if only_half or not self.keep_alive:
            self._transport.close()

    def drop(self) -> None:
        self._transport.abort()


class Connection(asyncio.Protocol):
    def __init__(self, start: Callable[[HttpRequest], None], live: set[asyncio.Transport]) -> None:
        self._start = start
        self._live = live
        self._closed = asyncio.Event()
        self._parser = httptools.HttpRequestParser(self)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._live.add(self._transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._live.discard(self._transport)
        self._closed.set()

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._transport.abort()

    def on_message_begin(self) -> None:
        self._request = HttpRequest(self._transport, self._closed)

    def on_url(self, url: bytes) -> None:
        self._request.target += url.decode("latin-1")

    def on_header(self, name: bytes, value: bytes) -> None:
        self._request.headers[name.decode().lower()] = value.decode("latin-1")

    def on_body(self, body: bytes) -> None:
        self._request.body += body

    def on_message_complete(self) -> None:
        self._request.method = self._parser.get_method().decode()
        self._request.keep_alive = self._parser.should_keep_alive()
        self._start(self._request)
