"""Message Batches. Results wait in a temporary file, so memory does not grow with them."""

import asyncio
import re
import secrets
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson

from tiebreak.simulator import messages
from tiebreak.simulator.exchange import ApiError, Asked
from tiebreak.simulator.provider import Provider

_CUSTOM_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_MOST_REQUESTS = 100_000
_RESULT_TYPES = ("succeeded", "errored", "canceled", "expired")
_POLL_SECONDS = 0.02


@dataclass
class Batch:
    id: str
    size: int
    created_at: datetime
    canceled_at: datetime | None = None
    ended_at: datetime | None = None
    counts: Counter[str] = field(default_factory=Counter)
    # Where its results are in the file.
    offset: int = 0
    length: int = 0

    def describe(self, url: str) -> dict[str, Any]:
        ended = self.ended_at is not None
        counts = {kind: self.counts[kind] * ended for kind in _RESULT_TYPES}
        unfinished = "canceling" if self.canceled_at else "in_progress"
        return {
            "type": "message_batch",
            "id": self.id,
            "processing_status": "ended" if ended else unfinished,
            "request_counts": {"processing": 0 if ended else self.size, **counts},
            "created_at": self.created_at,
            "expires_at": self.created_at + timedelta(days=1),
            "cancel_initiated_at": self.canceled_at,
            "ended_at": self.ended_at,
            "archived_at": None,
            "results_url": f"{url}/v1/messages/batches/{self.id}/results" if ended else None,
        }


class BatchDesk:
    def __init__(self, provider: Provider) -> None:
        self.batches: dict[str, Batch] = {}
        self._provider = provider
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the simulator)

    def create(self, requests: list[dict[str, Any]]) -> Batch:
        """Only the ids are checked now. Faults in `params` show when the batch ends."""
        ids = [request["custom_id"] for request in requests]
        if not 0 < len(ids) <= _MOST_REQUESTS:
            raise ApiError(f"requests: must hold from 1 to {_MOST_REQUESTS} entries")
        if len(set(ids)) < len(ids) or not all(map(_CUSTOM_ID.fullmatch, ids)):
            raise ApiError(f"custom_id: must be unique, and match {_CUSTOM_ID.pattern}")
        batch = Batch(f"msgbatch_simulated_{secrets.token_hex(8)}", len(ids), datetime.now(UTC))
        self.batches[batch.id] = batch
        return batch

    async def process(
        self, batch: Batch, requests: list[dict[str, Any]], headers: dict[str, str]
    ) -> None:
        started, options = time.monotonic(), self._provider.options
        while not batch.canceled_at and time.monotonic() < started + options.batch_latency:
            await asyncio.sleep(_POLL_SECONDS)
        lines = []
        while requests:  # Backwards, since clients may not count on the order.
            request = requests.pop()
            result = self._result(batch, request.get("params"), headers)
            batch.counts[result["type"]] += 1
            lines.append(orjson.dumps({"custom_id": request["custom_id"], "result": result}))
            await asyncio.sleep(0)
        batch.offset = self._file.seek(0, 2)
        batch.length = self._file.write(b"\n".join(lines) + b"\n")
        batch.ended_at = datetime.now(UTC)

    def find(self, batch_id: str) -> Batch:
        if batch_id not in self.batches:
            raise ApiError(f"No batch has the id {batch_id}.", 404)
        return self.batches[batch_id]

    def page(self, url: str, limit: int, after_id: str | None) -> dict[str, Any]:
        ids = list(reversed(self.batches))
        rest = ids[ids.index(self.find(after_id).id) + 1 :] if after_id else ids
        shown = rest[:limit]
        return {
            "data": [self.batches[batch_id].describe(url) for batch_id in shown],
            "has_more": len(rest) > limit,
            "first_id": shown[0] if shown else None,
            "last_id": shown[-1] if shown else None,
        }

    def cancel(self, batch: Batch) -> None:
        if batch.ended_at:
            raise ApiError(f"Batch {batch.id} has already ended.")
        batch.canceled_at = datetime.now(UTC)

    def results(self, batch: Batch) -> bytes:
        if not batch.ended_at:
            raise ApiError(f"Batch {batch.id} has not ended.")
        self._file.seek(batch.offset)
        return self._file.read(batch.length)

    def close(self) -> None:
        self._file.close()

    def _result(self, batch: Batch, params: Any, headers: dict[str, str]) -> dict[str, Any]:
        if batch.canceled_at:
            return {"type": "canceled"}
        asked = Asked("anthropic", params, batch=True)
        outcome = self._provider.run(asked, headers)
        result, number = outcome.result, outcome.number
        if result is None:
            return {"type": "expired"}
        if isinstance(result, ApiError):
            return {"type": "errored", "error": messages.error_reply(result, number)}
        return {"type": "succeeded", "message": messages.reply(asked, result, number)}
