"""What each Claude model can do, from the Models API, and the thinking settings that suit it."""

import json
import math
import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from tiebreak.providers.endpoint import CallFailedError, Endpoint, count, http_reply
from tiebreak.review.calls import Failure, FailureKind, Request

_EFFORTS = ("low", "medium", "high", "xhigh", "max")
_LOOKUP_SECONDS = 30.0
# Long enough for the calls that waited on a failed lookup to share its failure.
_KEEP_FAILURE_SECONDS = 0.5
_KEEP_SILENCE_SECONDS = 300.0


@dataclass(frozen=True, slots=True)
class Abilities:
    """The defaults stand for a server that does not say: it is sent whatever was asked for."""

    known: bool = False
    max_tokens: int | None = None
    thinking: tuple[str, ...] = ("adaptive", "enabled", "disabled")
    efforts: tuple[str, ...] = _EFFORTS
    structured_outputs: bool = True
    batch: bool = True

    @classmethod
    def read(cls, info: dict[str, Any]) -> "Abilities":
        max_tokens = count(info.get("max_tokens")) or None
        if not (able := info.get("capabilities")):
            return cls(max_tokens=max_tokens)
        thinking = _supported(able["thinking"]["types"])
        efforts = tuple(effort for effort in _EFFORTS if effort in _supported(able["effort"]))
        features = _supported(able)
        return cls(
            True,
            max_tokens,
            thinking,
            efforts,
            "structured_outputs" in features,
            "batch" in features,
        )

    def settings(self, request: Request) -> dict[str, Any]:
        """The members of a request's body that depend on its model."""
        if not self.structured_outputs:
            raise unable(request, "gives no structured output. Choose another --model.")
        max_tokens = min(request.max_tokens, self.max_tokens or request.max_tokens)
        thinking, effort = self._thinking(request, max_tokens), self._effort(request)
        output: dict[str, Any] = {"format": {"type": "json_schema", "schema": request.schema}}
        if effort:
            output["effort"] = effort
        settings = {"max_tokens": max_tokens, "output_config": output}
        return settings | {"thinking": thinking} if thinking else settings

    @property
    def _off_switch(self) -> str | None:
        # With no tools in the request, thinking only between them is no thinking.
        return next((off for off in ("disabled", "between_tools") if off in self.thinking), None)

    def _thinking(self, request: Request, max_tokens: int) -> dict[str, Any] | None:
        if request.effort == "none" and self._off_switch:
            return {"type": self._off_switch}
        if budget := request.thinking_budget:
            if "enabled" not in self.thinking:
                raise unable(request, "takes no --thinking-budget. Use --effort instead.")
            if budget >= max_tokens:
                raise unable(request, f"needs a --thinking-budget below {max_tokens:,}.")
            return {"type": "enabled", "budget_tokens": budget, "display": "summarized"}
        if "adaptive" in self.thinking and (self.known or request.effort):
            return {"type": "adaptive", "display": "summarized"}
        return None

    def _effort(self, request: Request) -> str | None:
        if request.effort is None:
            return None
        if request.effort == "none":
            return None if self._off_switch else next(iter(self.efforts), None)
        effort = "low" if request.effort == "minimal" else request.effort
        if not self.efforts:
            raise unable(request, "takes no --effort. Leave it out, or use --thinking-budget.")
        if effort not in self.efforts:
            raise unable(request, f"has no --effort {effort}. Use {', '.join(self.efforts)}.")
        return effort


def unable(request: Request, reason: str) -> CallFailedError:
    return CallFailedError(FailureKind.BAD_MODEL, f"{request.model} {reason}")


def _supported(features: dict[str, Any]) -> tuple[str, ...]:
    return tuple(
        name for name, flag in features.items() if isinstance(flag, dict) and flag.get("supported")
    )


class Catalogue:
    """Asks about each model once, however many calls want it at the same moment."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._answers: dict[str, tuple[Abilities | Failure, float]] = {}
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def abilities(self, model: str) -> Abilities:
        with self._locks[model]:
            if model not in self._answers or self._answers[model][1] < time.monotonic():
                answer, lifetime = self._look_up(model)
                self._answers[model] = (answer, time.monotonic() + lifetime)
            answer = self._answers[model][0]
        if isinstance(answer, Failure):
            raise CallFailedError(answer.kind, answer.message, answer.retry_after)
        return answer

    def _look_up(self, model: str) -> tuple[Abilities | Failure, float]:
        try:
            reply = self._endpoint.get(f"/v1/models/{quote(model, safe='')}", _LOOKUP_SECONDS)
        except Exception as error:
            failure, refusal = self._endpoint.failure(error), http_reply(error)
            if failure.kind.may_be_billed:  # A lookup is free, whatever became of it.
                failure = Failure(FailureKind.UNAVAILABLE, failure.message)
            passing = failure.kind in (FailureKind.UNAVAILABLE, FailureKind.THROTTLED)
            if passing and not (refusal and refusal.status_code == 501):
                return failure, _KEEP_FAILURE_SECONDS
            # No such endpoint, model or key: the call itself will tell which.
            return Abilities(), _KEEP_SILENCE_SECONDS
        try:
            return Abilities.read(json.loads(reply.content)), math.inf
        except (AttributeError, LookupError, TypeError, ValueError):
            return Abilities(), _KEEP_SILENCE_SECONDS
