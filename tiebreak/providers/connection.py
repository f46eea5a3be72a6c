"""One HTTP/1.1 connection, parsed by llhttp. httpcore and h11 would double a call's CPU."""

import socket
import ssl
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import httptools
import httpx2

# A call is silent for minutes while the model thinks, and routers forget silent connections.
SOCKET_OPTIONS = [
    (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1),
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *(
        (socket.IPPROTO_TCP, getattr(socket, option), 60)
        for option in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL")
        if hasattr(socket, option)
    ),
]
_READ_BYTES = 65_536


@cache
def shared_tls() -> ssl.SSLContext:
    """A context holds every trusted certificate, so a thousand connections share one."""
    return httpx2.create_ssl_context()


class Connection(httpx2.BaseTransport):
    """Takes one request at a time, and connects again when the last one left it unusable."""

    def __init__(self, url: httpx2.URL) -> None:
        self._secure = url.scheme == "https"
        self._address = (url.raw_host.decode(), url.port or (443 if self._secure else 80))
        self._socket: socket.socket | None = None

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        timeouts = request.extensions["timeout"]
        sock = self._still_open() or self._connect(timeouts["connect"])
        sock.settimeout(timeouts["read"])
        lines = [b"%s %s HTTP/1.1" % (request.method.encode(), request.url.raw_path)]
        lines += [b"%s: %s" % header for header in request.headers.raw]
        try:
            sock.sendall(b"\r\n".join([*lines, b"", request.content]))
        except TimeoutError as error:
            raise httpx2.WriteTimeout("timed out") from error
        except OSError:
            pass  # A server may answer, with a 413 say, and hang up before it has read it all.
        reply = _Reply(sock)
        while not reply.status:
            reply.receive()
        return httpx2.Response(reply.status, headers=reply.headers, stream=reply)

    def close(self) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None

    def _still_open(self) -> socket.socket | None:
        """An idle connection has nothing to read. Anything else is the server's goodbye."""
        if self._socket:
            with suppress(OSError):
                try:
                    self._socket.settimeout(0)
                    self._socket.recv(1)
                except (BlockingIOError, ssl.SSLWantReadError):
                    return self._socket
        self.close()
        return None

    def _connect(self, timeout: float) -> socket.socket:
        try:
            self._socket = socket.create_connection(self._address, timeout)
            for option in SOCKET_OPTIONS:
                self._socket.setsockopt(*option)
            if self._secure:
                # Kept before the handshake, so that an interrupted one is closed too.
                self._socket = secured = shared_tls().wrap_socket(
                    self._socket, server_hostname=self._address[0], do_handshake_on_connect=False
                )
                secured.do_handshake()
        except (OSError, OverflowError, ValueError) as error:
            raise httpx2.ConnectError(str(error)) from error
        return self._socket


class _Reply(httpx2.SyncByteStream):
    def __init__(self, sock: socket.socket) -> None:
        self.status = 0
        self.headers: list[tuple[bytes, bytes]] = []
        self._socket = sock
        self._parser = httptools.HttpResponseParser(self)
        self._chunks: deque[bytes] = deque()
        self._complete = self._reusable = False

    def __iter__(self) -> Iterator[bytes]:
        while self._chunks or not self._complete:
            if self._chunks:
                yield self._chunks.popleft()
            else:
                self.receive()

    def close(self) -> None:
        if not self._reusable:
            self._socket.close()
        # The parser refers back here, and a cycle would wait for the collector.
        vars(self).pop("_parser", None)

    def receive(self) -> None:
        try:
            data = self._socket.recv(_READ_BYTES)
            self._parser.feed_data(data)
        except TimeoutError as error:
            raise httpx2.ReadTimeout("timed out") from error
        except (OSError, httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            raise httpx2.ReadError(str(error)) from error
        if not data:
            names = {name.lower() for name, _ in self.headers}
            if not self.status or names & {b"content-length", b"transfer-encoding"}:
                raise httpx2.ReadError("the server closed the connection")
            self._complete = True

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers.append((name, value.rstrip()))

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:
            self.status = status
        else:  # An interim reply: the real one follows.
            self.headers.clear()

    def on_body(self, body: bytes) -> None:
        self._chunks.append(body)

    def on_message_complete(self) -> None:
        if self.status:
            self._complete, self._reusable = True, self._parser.should_keep_alive()
