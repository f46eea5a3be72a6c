"""One rate limit for all workers, for each provider and model."""

from dataclasses import dataclass
from hashlib import blake2b
from importlib.resources import files
from typing import Any

import orjson
import redis
import structlog

from tiebreak.engine.catalog import JobSpec
from tiebreak.providers.prices import estimate_input_tokens
from tiebreak.review.calls import FailureKind, Request, Response
from tiebreak.review.settings import split_model
from tiebreak.settings import Credentials

log = structlog.get_logger()

_COOL_DOWN_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class Ticket:
    """When a call may start. If it is not granted, ask again after the wait."""

    granted: bool
    wait: float
    start: float
    # What it was charged, and what all calls had been charged by then: requests, input, output.
    amounts: list[float]
    totals: list[float]


class Limiter:
    def __init__(self, url: str, credentials: dict[str, Credentials]) -> None:
        client = redis.Redis.from_url(url, socket_timeout=5, socket_connect_timeout=2)
        self._script = client.register_script(
            files(__package__).joinpath("limiter.lua").read_text()
        )
        # Another server has other limits.
        self._servers = {
            provider: blake2b((known.base_url or "").encode(), digest_size=4).hexdigest()
            for provider, known in credentials.items()
        }

    def take(self, spec: JobSpec, model: str, requests: list[Request]) -> list[Ticket]:
        wanted = [
            {"input": estimate_input_tokens(request), "max_output": request.max_tokens}
            for request in requests
        ]
        if tickets := self._run(spec, model, wanted=wanted, reports=[]):
            return [Ticket(**ticket) for ticket in tickets]
        # Without Redis no new messages arrive, so only the calls already delivered go unmetered.
        return [Ticket(True, 0, 0, [0, 0, 0], [0, 0, 0])] * len(requests)

    def report(
        self, spec: JobSpec, model: str, results: list[tuple[Ticket, Response, int]]
    ) -> None:
        """Correct the estimates with what was used, and learn from the response headers.

        Each result ends with the number of times that its call had been throttled before.
        """
        self._run(spec, model, wanted=[], reports=[_report(*result) for result in results])

    def _run(self, spec: JobSpec, model: str, **given: Any) -> Any:
        limit = spec.settings.limits.get(model)
        given["limits"] = limit.model_dump(exclude_none=True) if limit else {}
        server = self._servers.get(split_model(model)[0])
        key = f"tiebreak:limit:{spec.settings.mode}:{server}:{model}"
        try:
            return orjson.loads(self._script([key], [orjson.dumps(given)]))
        except redis.RedisError as error:
            log.warning("the rate limit is out of reach", job=spec.id, cause=type(error).__name__)
            return None


def _report(ticket: Ticket, response: Response, throttles: int) -> dict[str, Any]:
    failure, usage = response.failure, response.usage
    used: list[float] = [1, 0, 0]
    cool_down = 0.0
    if usage:
        used = [1, usage.input_tokens + usage.cache_write_tokens, usage.total_output]
    elif failure and failure.kind is FailureKind.THROTTLED:
        used = [0, 0, 0]
        # A call that is throttled every time must not keep everyone else waiting.
        cool_down = (failure.retry_after or _COOL_DOWN_SECONDS) if throttles < 2 else 0
    elif not failure or failure.kind.may_be_billed:
        used = ticket.amounts
    return {
        "ticket": ticket,
        "used": used,
        "allowances": response.allowances,
        "cool_down": cool_down,
    }
