"""Anthropic's Message Batches."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

from tiebreak.providers.endpoint import CallFailedError, http_reply
from tiebreak.providers.failures import ApiError
from tiebreak.review.calls import Failure, FailureKind, Request, Response
from tiebreak.settings import Credentials

if TYPE_CHECKING:
    from tiebreak.providers.claude import Claude

_T = TypeVar("_T")
_PATH = "/v1/messages/batches"
_UPLOAD_SECONDS = 600.0
_READ_SECONDS = 60.0
_PAGE = 100


@dataclass(frozen=True, slots=True)
class BatchState:
    id: str
    ended: bool
    size: int
    created_at: datetime


class BatchReadError(Exception):
    """A batch's results could not be read to their end. Those already given are good."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure)
        self.failure = failure

    def __str__(self) -> str:
        return self.failure.message


class Batches:
    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials

    def create(self, requests: Mapping[str, Request]) -> str | Failure:
        """After a failure that may be billed, the batch may exist: see `created_since`."""

        def create() -> str:
            entries = [
                {"custom_id": custom_id, "params": self._claude.body(request, batch=True)}
                for custom_id, request in requests.items()
            ]
            reply = self._claude.endpoint.post(_PATH, {"requests": entries}, _UPLOAD_SECONDS)
            return _state(reply.json()).id

        return self._attempt(create)

    def retrieve(self, batch_id: str) -> BatchState | Failure:
        return self._attempt(lambda: _state(self._get(_path(batch_id))), batch_id)

    def created_since(self, when: datetime) -> list[BatchState] | Failure:
        """Newest first, and by the provider's clock."""

        def collect() -> list[BatchState]:
            states: list[BatchState] = []
            page = self._get(_PATH, limit=_PAGE)
            while True:
                states += map(_state, page["data"])
                if not page["has_more"] or states[-1].created_at < when:
                    return [state for state in states if state.created_at >= when]
                page = self._get(_PATH, limit=_PAGE, after_id=states[-1].id)

        return self._attempt(collect)

    def cancel(self, batch_id: str) -> Failure | None:
        """A batch that has already ended needs no cancelling, and is no failure."""
        path = f"{_path(batch_id)}/cancel"
        outcome = self._attempt(
            lambda: self._claude.endpoint.post(path, {}, _READ_SECONDS), batch_id
        )
        if not isinstance(outcome, Failure):
            return None
        state = self.retrieve(batch_id) if outcome.kind is FailureKind.REJECTED else None
        return None if isinstance(state, BatchState) and state.ended else outcome

    def results(self, batch_id: str) -> Iterator[tuple[str, Response]]:
        """Each request's custom id and response, in any order. Raises BatchReadError."""
        try:
            yield from self._results(batch_id)
        except Exception as error:
            failure = self._failure(error, batch_id)
        else:
            return
        # Outside the handler, so that the SDK's exception, which holds the key, is not its context.
        raise BatchReadError(failure)

    def close(self) -> None:
        if claude := vars(self).pop("_claude", None):
            claude.endpoint.close()

    @cached_property
    def _claude(self) -> "Claude":
        from tiebreak.providers.claude import Claude

        return Claude(self._credentials)

    def _get(self, path: str, **query: Any) -> Any:
        return self._claude.endpoint.get(path, _READ_SECONDS, **query).json()

    def _results(self, batch_id: str) -> Iterator[tuple[str, Response]]:
        batch = self._get(_path(batch_id))
        if not _state(batch).ended:
            raise CallFailedError(FailureKind.UNAVAILABLE, f"batch {batch_id} has not ended")
        if batch.get("archived_at"):
            raise CallFailedError(FailureKind.EXPIRED, f"the results of {batch_id} are gone")
        # Not the batch's results_url, which would take the key past a gateway to another host.
        reply = self._claude.endpoint.get(f"{_path(batch_id)}/results", _READ_SECONDS, stream=True)
        missing = _state(batch).size
        with closing(reply):
            for line in _lines(reply.iter_bytes()):
                entry = json.loads(line)
                missing -= 1
                yield entry["custom_id"], self._response(entry["result"])
        if missing > 0:
            raise CallFailedError(
                FailureKind.BROKEN, f"{missing} results of {batch_id} did not come"
            )

    def _response(self, result: dict[str, Any]) -> Response:
        if result["type"] in ("expired", "canceled"):
            message = f"the batch ended without running the request ({result['type']})"
            return Response(failure=Failure(FailureKind.EXPIRED, message))
        try:
            if result["type"] == "errored":
                failure = self._claude.endpoint.rejection(ApiError.read(result))
                return Response(request_id=result["error"].get("request_id"), failure=failure)
            return self._claude.read(result["message"], request_id=result["message"].get("id"))
        except Exception as error:  # One odd result must not cost the rest.
            return self._claude.endpoint.failed(error)

    def _attempt(self, action: Callable[[], _T], batch_id: str | None = None) -> _T | Failure:
        try:
            return action()
        except Exception as error:
            return self._failure(error, batch_id)

    def _failure(self, error: Exception, batch_id: str | None) -> Failure:
        if isinstance(error, CallFailedError):
            return error.failure
        failure, reply = self._claude.endpoint.failure(error), http_reply(error)
        status = reply.status_code if reply else None
        if batch_id and status == 404:
            return Failure(FailureKind.EXPIRED, f"the provider has no batch {batch_id}")
        # A server that fails or times out while creating a batch may have created it.
        if reply and reply.request.method == "POST" and not batch_id and status in (500, 502, 504):
            return Failure(FailureKind.BROKEN, failure.message, failure.retry_after)
        return failure


def _path(batch_id: str) -> str:
    return f"{_PATH}/{quote(batch_id, safe='')}"


def _state(batch: dict[str, Any]) -> BatchState:
    return BatchState(
        id=batch["id"],
        ended=batch["processing_status"] == "ended",
        size=sum(batch["request_counts"].values()),
        created_at=datetime.fromisoformat(batch["created_at"]),
    )


def _lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    # httpx's iter_lines also splits at U+2028 and the like, which JSON strings may hold.
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from filter(bytes.strip, lines)
    if rest.strip():
        yield rest
