"""The HTTP client under both SDKs, at a cost a call that does not grow with calls in flight."""

import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from typing import Any, cast
from urllib.request import getproxies, proxy_bypass

import httpx2

from tiebreak.providers.connection import SOCKET_OPTIONS, Connection, shared_tls

# Below the five seconds after which many servers hang up, so that no request races their close.
_IDLE_SECONDS = 4.0

_parsed = lru_cache(maxsize=64)(httpx2.URL)


def is_loopback(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _proxy_for(url: httpx2.URL) -> str | None:
    if is_loopback(url.host) or proxy_bypass(url.netloc.decode()):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


class _Body(httpx2.SyncByteStream):
    def __init__(self, stream: httpx2.SyncByteStream, release: Callable[[], None]) -> None:
        self._stream = stream
        self._release = release

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._stream)

    def close(self) -> None:
        self._stream.close()
        self._release()


class Lanes(httpx2.BaseTransport):
    """A stack of connections. httpcore would scan its whole pool twice for every request."""

    def __init__(self, url: httpx2.URL) -> None:
        self._url = url
        self._proxy = _proxy_for(url)
        self._idle: deque[tuple[float, httpx2.BaseTransport]] = deque()

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        lane = self._take()
        try:
            response = lane.handle_request(request)
        except BaseException:
            lane.close()
            raise
        stream = cast(httpx2.SyncByteStream, response.stream)
        response.stream = _Body(stream, lambda: self._idle.append((time.monotonic(), lane)))
        return response

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()

    def _take(self) -> httpx2.BaseTransport:
        with suppress(IndexError):
            while self._idle[0][0] < time.monotonic() - _IDLE_SECONDS:
                self._idle.popleft()[1].close()
            return self._idle.pop()[1]
        if not self._proxy:
            return Connection(self._url)
        try:
            return httpx2.HTTPTransport(
                shared_tls(), proxy=self._proxy, socket_options=SOCKET_OPTIONS
            )
        except (ImportError, OSError, ValueError, httpx2.InvalidURL):
            # The cause would quote the proxy's URL, which may hold a password.
            raise httpx2.ProxyError("the proxy in HTTPS_PROXY or ALL_PROXY is not usable") from None


class LeanClient(httpx2.Client):
    """Sends only the named headers, and has no cookies or redirects.

    The SDKs add headers from environment variables, whichever server they are pointed at.
    """

    def __init__(self, url: httpx2.URL, headers: Collection[str]) -> None:
        self._lanes = Lanes(url)
        self._allowed = frozenset(headers)
        super().__init__(transport=self._lanes, trust_env=False)

    def build_request(self, method: str, url: httpx2.URL | str, **given: Any) -> httpx2.Request:
        headers = given["headers"]
        pairs = headers.multi_items() if isinstance(headers, httpx2.Headers) else headers
        return httpx2.Request(
            method,
            _parsed(url) if isinstance(url, str) else url,
            params=given.get("params"),
            headers=[pair for pair in pairs if pair[0] in self._allowed],
            content=given.get("content"),
            extensions={"timeout": given["timeout"].as_dict()},
        )

    def send(self, request: httpx2.Request, *, stream: bool = False, **_: Any) -> httpx2.Response:
        response = self._lanes.handle_request(request)
        response.request = request
        if not stream:
            try:
                response.read()
            finally:
                response.close()
        return response
