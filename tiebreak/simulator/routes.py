"""The simulator's HTTP interface, and the faults that happen on the way back to the client."""

import asyncio
from collections.abc import Coroutine
from typing import Any
from urllib.parse import parse_qsl, unquote

import orjson

from tiebreak.simulator import chat, messages
from tiebreak.simulator.batches import BatchDesk
from tiebreak.simulator.catalogue import model_info
from tiebreak.simulator.exchange import Action, ApiError, Asked, Completion, Dialect
from tiebreak.simulator.provider import Provider
from tiebreak.simulator.wire import HttpRequest

_MODEL_CALLS: dict[str, Dialect] = {
    "/v1/messages": "anthropic",
    "/v1/chat/completions": "openai",
    "/gemini/v1/chat/completions": "gemini",
    "/local/v1/chat/completions": "local",
}
_BATCHES = "/v1/messages/batches"
_BATCH_OPERATIONS = {
    ("POST", False, ""): "create",
    ("GET", False, ""): "list",
    ("GET", True, ""): "retrieve",
    ("POST", True, "cancel"): "cancel",
    ("GET", True, "results"): "results",
}
_LARGEST_REQUEST = 32 * 2**20
_LARGEST_BATCH = 256 * 2**20
_POLL_SECONDS = 0.01


class Routes:
    def __init__(self, provider: Provider) -> None:
        self.desk = BatchDesk(provider)
        self.in_flight = 0
        self.peak_in_flight = 0
        self._provider = provider
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, http: HttpRequest) -> None:
        self._spawn(self._serve(http))

    def totals(self) -> dict[str, int]:
        flight = {"in_flight": self.in_flight, "peak_in_flight": self.peak_in_flight}
        return {**self._provider.totals, **flight}

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, http: HttpRequest) -> None:
        path, _, query = http.target.partition("?")
        protocol = chat if path.endswith("/chat/completions") else messages
        try:
            if http.method == "POST" and path in _MODEL_CALLS:
                await self._call(http, Asked(_MODEL_CALLS[path], _json(http, _LARGEST_REQUEST)))
            elif path.startswith(_BATCHES):
                await self._batch(http, path.removeprefix(_BATCHES), dict(parse_qsl(query)))
            else:
                http.respond(200, orjson.dumps(self._look_up(http, path)))
        except Exception as error:
            known = error if isinstance(error, ApiError) else ApiError(f"Bad request: {error!r}")
            body = orjson.dumps(protocol.error_reply(known, 0))
            http.respond(known.status, body, _retry_header(known))

    def _look_up(self, http: HttpRequest, path: str) -> dict[str, Any]:
        if path == "/totals":
            return self.totals()
        if path.startswith("/v1/models/"):
            self._provider.totals["model_lookups"] += 1
            if self._provider.options.models_api:
                self._provider.check_key(http.headers)
                return model_info(unquote(path.removeprefix("/v1/models/")))
        raise ApiError("Not found", 404)

    async def _call(self, http: HttpRequest, asked: Asked) -> None:
        outcome = self._provider.run(asked, http.headers)
        action, result = outcome.action, outcome.result
        self.in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        try:
            await _hold(http, action, outcome.delay)
        finally:
            self.in_flight -= 1

        protocol = messages if asked.dialect == "anthropic" else chat
        headers = protocol.headers(self._provider.limits.buckets(asked), outcome.number)
        if isinstance(result, ApiError):
            body = orjson.dumps(protocol.error_reply(result, outcome.number))
            _send(http, action, result.status, body, headers | _retry_header(result))
            return
        assert isinstance(result, Completion)
        reply = protocol.reply(asked, result, outcome.number)
        if asked.body.get("stream"):
            headers["content-type"] = "text/event-stream"
            events = messages.stream(reply, action.stream_fault)
            _send(http, action, 200, events, headers, streamed=True)
        else:
            _send(http, action, 200, orjson.dumps(reply), headers)

    async def _batch(self, http: HttpRequest, path: str, query: dict[str, str]) -> None:
        self._provider.check_key(http.headers)
        batch_id, _, verb = path.removeprefix("/").partition("/")
        if not (operation := _BATCH_OPERATIONS.get((http.method, bool(batch_id), verb))):
            raise ApiError("Not found", 404)
        action = self._provider.scripted(self._provider.options.batch_script, operation)
        if error := action.error():
            raise error
        body = self._operate(http, operation, batch_id, query)
        await _hold(http, action, action.delay or 0)
        _send(http, action, 200, body, {}, streamed=operation == "results")

    def _operate(
        self, http: HttpRequest, operation: str, batch_id: str, query: dict[str, str]
    ) -> bytes:
        desk, url = self.desk, f"http://{http.headers['host']}"
        if operation == "list":
            return orjson.dumps(desk.page(url, int(query.get("limit", 20)), query.get("after_id")))
        if operation == "create":
            requests = _json(http, _LARGEST_BATCH)["requests"]
            batch = desk.create(requests)
            self._spawn(desk.process(batch, requests, http.headers))
        else:
            batch = desk.find(batch_id)
        if operation == "cancel":
            desk.cancel(batch)
        return desk.results(batch) if operation == "results" else orjson.dumps(batch.describe(url))


def _json(http: HttpRequest, largest: int) -> dict[str, Any]:
    if len(http.body) > largest:
        raise ApiError("Request exceeds the maximum allowed number of bytes.", 413)
    body = orjson.loads(http.body)
    http.body.clear()
    if not isinstance(body, dict):
        raise ApiError("The body must be a JSON object.")
    return body


def _retry_header(error: ApiError) -> dict[str, str]:
    return {} if error.retry_after is None else {"retry-after": f"{error.retry_after:g}"}


async def _hold(http: HttpRequest, action: Action, delay: float) -> None:
    if delay:
        await asyncio.sleep(delay)
    while action.until and not (action.until.is_set() or http.closed.is_set()):
        await asyncio.sleep(_POLL_SECONDS)
    if action.hang:
        await http.closed.wait()


def _send(
    http: HttpRequest,
    action: Action,
    status: int,
    body: bytes,
    headers: dict[str, str],
    *,
    streamed: bool = False,
) -> None:
    if action.drop and not streamed:
        http.drop()
    else:
        body = body if action.http_body is None else action.http_body
        http.respond(status, body, headers, only_half=action.drop)
