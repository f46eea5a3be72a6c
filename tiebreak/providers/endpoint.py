"""One provider's address and SDK client, and how whatever goes wrong there is reported."""

import json
import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2
import orjson

from tiebreak.providers.failures import ApiError, scrub
from tiebreak.providers.transport import LeanClient, is_loopback
from tiebreak.review.calls import Allowance, Failure, FailureKind, Meter, Request, Response
from tiebreak.settings import Credentials, provider_variables, required_variable

_OWN_URLS = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "gemini": "https://generativelanguage.googleapis.com/v1beta/openai/",
}
_HEADERS = ("accept", "anthropic-version", "authorization", "content-type", "user-agent")
_OPENAI_ACCOUNT_HEADERS = ("openai-organization", "openai-project")
_LIMIT_HEADERS: tuple[tuple[Meter, str], ...] = (
    ("requests", "anthropic-ratelimit-requests-{}"),
    ("input_tokens", "anthropic-ratelimit-input-tokens-{}"),
    ("output_tokens", "anthropic-ratelimit-output-tokens-{}"),
    ("requests", "x-ratelimit-{}-requests"),
    # OpenAI has one limit for input and output together, which so bounds each of them.
    ("input_tokens", "x-ratelimit-{}-tokens"),
    ("output_tokens", "x-ratelimit-{}-tokens"),
)
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
_CONNECT_SECONDS = 15.0
_LONGEST_MESSAGE = 500


class CallFailedError(Exception):
    """Carries a failure that needs no further reading."""

    def __init__(self, kind: FailureKind, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.failure = Failure(kind, message, retry_after)


class Endpoint:
    def __init__(self, provider: str, credentials: Credentials) -> None:
        self.provider = provider
        self._key = credentials.api_key
        self._url = _checked_url(provider, credentials)
        self._base = str(self._url).rstrip("/")
        self._on_loopback = is_loopback(self._url.host)
        self._host = self._url.netloc.decode()
        own_openai = provider == "openai" and not credentials.base_url
        try:
            http = LeanClient(self._url, _HEADERS + _OPENAI_ACCOUNT_HEADERS * own_openai)
            self._sdk = _sdk_client(provider, self._key or "none", self._url, http)
        except Exception as error:
            message = f"the client for {self._host} cannot start: {self.quote(repr(error))}"
            raise CallFailedError(FailureKind.UNAVAILABLE, message) from None

    def get(
        self, path: str, timeout: float, *, stream: bool = False, **query: Any
    ) -> httpx2.Response:
        options = {"timeout": _timeouts(timeout), "params": query}
        reply: httpx2.Response = self._sdk.get(
            path, cast_to=httpx2.Response, options=options, stream=stream
        )
        return reply

    def post(
        self, path: str, body: Any, timeout: float, *, stream: bool = False
    ) -> httpx2.Response:
        """The SDK's own low-level call, which skips its parameter and response models."""
        try:
            content = orjson.dumps(body)
        except TypeError as error:
            raise CallFailedError(
                FailureKind.REJECTED, f"cannot be sent as JSON: {error}"
            ) from None
        options = {"timeout": _timeouts(timeout)}
        # Given only a path, the SDKs parse three URLs for every call.
        reply: httpx2.Response = self._sdk.post(
            self._base + path,
            cast_to=httpx2.Response,
            content=content,
            options=options,
            stream=stream,
        )
        return reply

    def simulation(self, request: Request) -> dict[str, Any]:
        """What a simulated request adds to its body. Real providers reject the member."""
        if request.simulation is None:
            return {}
        if not self._on_loopback:
            message = f"a simulated call is never sent to {self._host}"
            raise CallFailedError(FailureKind.REJECTED, message)
        return {"simulation": request.simulation}

    def close(self) -> None:
        self._sdk.close()

    def failed(self, error: Exception) -> Response:
        """Nothing of the exception is kept but words: it holds the request, and so the key."""
        reply = http_reply(error)
        return Response(failure=self.failure(error), **(envelope(reply) if reply else {}))

    def failure(self, error: Exception) -> Failure:
        if isinstance(error, CallFailedError):
            return error.failure
        if reply := http_reply(error):
            return self.rejection(ApiError.read(_body(reply), reply.status_code), reply.headers)
        causes = list(_causes(error))
        reason = self.quote(str(causes[-1]) or type(causes[-1]).__name__)
        if any(isinstance(cause, _NEVER_SENT) for cause in causes):
            return Failure(FailureKind.UNAVAILABLE, f"cannot connect to {self._host}: {reason}")
        if any(isinstance(cause, httpx2.TimeoutException) for cause in causes):
            return Failure(FailureKind.TIMEOUT, f"{self._host} did not answer in time")
        return Failure(FailureKind.BROKEN, f"no complete reply came from {self._host}: {reason}")

    def rejection(self, error: ApiError, headers: Mapping[str, str] | None = None) -> Failure:
        said = self.quote(error.message).rstrip(".") or "no reason given"
        message = f"{self.provider} answered {error.status}: {said}. {error.advice(self.provider)}"
        return Failure(error.kind, message.rstrip(), _retry_after(headers or {}, error.message))

    def quote(self, words: str) -> str:
        """Someone else's words, on one short line and with no key."""
        return " ".join(scrub(words, self._key)[:_LONGEST_MESSAGE].split())


def http_reply(error: Exception) -> httpx2.Response | None:
    """The error reply behind either SDK's exception, if one came."""
    reply = getattr(error, "response", None)
    return reply if isinstance(reply, httpx2.Response) else None


def envelope(reply: httpx2.Response) -> dict[str, Any]:
    """The members of a Response that come from headers."""
    headers = dict(reply.headers.multi_items())
    allowances = {}
    for meter, name in _LIMIT_HEADERS:
        limit = headers.get(name.format("limit"), "")
        if limit.isdecimal() and int(limit):
            remaining = headers.get(name.format("remaining"), "")
            if remaining.isdecimal():
                allowances[meter] = Allowance(int(limit), int(remaining))
    request_id = headers.get("request-id") or headers.get("x-request-id")
    return {"request_id": request_id, "allowances": allowances}


def count(value: Any) -> int:
    """A token count from a reply, where null means none."""
    if value is None:
        return 0
    if not isinstance(value, int) or not 0 <= value < 2**31:
        raise ValueError("a token count is not a count")
    return value


def _checked_url(provider: str, credentials: Credentials) -> httpx2.URL:
    key = credentials.api_key
    key_variable, url_variable = provider_variables(provider)
    if not (credentials.base_url if provider == "local" else key):
        message = f"{required_variable(provider)} is not set where the workers run."
        raise CallFailedError(FailureKind.BAD_KEY, message)
    if key and not re.fullmatch(r"[!-~]+", key):
        message = f"{key_variable} holds a space or a stray character. Copy it again."
        raise CallFailedError(FailureKind.BAD_KEY, message)
    with suppress(httpx2.InvalidURL):
        url = httpx2.URL(credentials.base_url or _OWN_URLS[provider])
        if url.scheme in ("http", "https") and url.host and not url.userinfo:
            # Every local server keeps this protocol under /v1, and prints its address without.
            return url.copy_with(path="/v1") if provider == "local" and url.path == "/" else url
    raise CallFailedError(
        FailureKind.BAD_KEY,
        f"{url_variable} must start with http:// or https://, and hold no password.",
    )


def _sdk_client(provider: str, key: str, url: httpx2.URL, http: httpx2.Client) -> Any:
    # Named again as a header, or one from the SDKs' *_CUSTOM_HEADERS variables would replace it.
    headers = {"Authorization": f"Bearer {key}"}
    shared: dict[str, Any] = {"api_key": key, "base_url": url, "default_headers": headers}
    client: Any
    if provider == "anthropic":
        from anthropic import Anthropic

        client = Anthropic(**shared, http_client=http, max_retries=0, open_telemetry=False)
    else:
        from openai import OpenAI

        client = OpenAI(**shared, http_client=http, max_retries=0)
    # These are never sent. Finding them forks `uname`, and merging them slows every call.
    client.platform_headers = dict
    return client


def _timeouts(seconds: float) -> httpx2.Timeout:
    # Connecting gives up before the caller's deadline, which cannot tell that nothing was sent.
    return httpx2.Timeout(seconds, connect=min(_CONNECT_SECONDS, seconds / 2))


def _body(reply: httpx2.Response) -> Any:
    try:
        return json.loads(reply.content)
    except ValueError:
        return reply.text


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _retry_after(headers: Mapping[str, str], message: str) -> float | None:
    # Gemini gives the wait only in its message.
    in_words = re.search(r"retry in ([\d.]+)s", message)
    given = headers.get("retry-after") or (in_words[1] if in_words else "")
    try:
        seconds = float(given)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(given).timestamp() - time.time()
        except ValueError:
            return None
    return max(seconds, 0.0) if math.isfinite(seconds) else None
