"""Anthropic's Messages API."""

import json
from contextlib import closing
from dataclasses import replace
from typing import Any

import httpx2
from anthropic import Stream

from tiebreak.providers.abilities import Catalogue, unable
from tiebreak.providers.endpoint import CallFailedError, Endpoint, count, envelope
from tiebreak.providers.failures import CUT_OFF, ApiError
from tiebreak.review.calls import Failure, FailureKind, Request, Response, Usage
from tiebreak.review.settings import split_model
from tiebreak.settings import Credentials

# The SDK's own line: past it a reply may take ten minutes. A stream costs several times the CPU.
_MOST_TOKENS_UNSTREAMED = 21_333
_REFUSALS_ALWAYS_BILLED = ("bio", "frontier_llm", "reasoning_extraction")


class Claude:
    def __init__(self, credentials: Credentials) -> None:
        self.endpoint = Endpoint("anthropic", credentials)
        self._catalogue = Catalogue(self.endpoint)

    def call(self, request: Request) -> Response:
        body = self.body(request)
        stream = body["max_tokens"] > _MOST_TOKENS_UNSTREAMED
        if stream:
            body["stream"] = True
        reply = self.endpoint.post("/v1/messages", body, request.timeout, stream=stream)
        with closing(reply):
            try:
                if stream:
                    return self._read_stream(reply, **envelope(reply))
                return self.read(json.loads(reply.content), **envelope(reply))
            except Exception as error:
                return Response(failure=self.endpoint.failure(error), **envelope(reply))

    def body(self, request: Request, *, batch: bool = False) -> dict[str, Any]:
        simulation = self.endpoint.simulation(request)
        model = split_model(request.model)[1]
        abilities = self._catalogue.abilities(model)
        if batch and not abilities.batch:
            raise unable(request, "takes no batches. Leave out --batch, or choose another --model.")
        system: Any = request.system
        if request.cache_system:
            system = [{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}]
        return {
            "model": model,
            "system": system,
            "messages": [{"role": "user", "content": request.user}],
            **abilities.settings(request),
            **simulation,
        }

    def read(self, message: dict[str, Any], **known: Any) -> Response:
        if message.get("error"):
            return Response(failure=self.endpoint.rejection(ApiError.read(message)), **known)
        blocks, stop_reason = message["content"], message["stop_reason"]
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        thoughts = (block["thinking"] for block in blocks if block["type"] == "thinking")
        thinking = "\n\n".join(filter(None, thoughts))
        if not stop_reason:
            # The counts of an unfinished message are stale.
            failure = Failure(FailureKind.BROKEN, "the reply ended before it was finished")
            return Response(text, thinking, failure=failure, **known)
        usage = _usage(message["usage"]) if message.get("usage") else None
        category = (message.get("stop_details") or {}).get("category")
        free = stop_reason == "refusal" and not (
            category in _REFUSALS_ALWAYS_BILLED or blocks or (usage and usage.total_output)
        )
        return Response(
            text,
            thinking,
            str(stop_reason),
            usage=usage,
            billed=not free,
            failure=_failure(stop_reason, category),
            **known,
        )

    def _read_stream(self, reply: httpx2.Response, **known: Any) -> Response:
        """The message that the events add up to, as far as they got."""
        message: dict[str, Any] = {"stop_reason": None}
        blocks: list[tuple[str, list[str]]] = []
        broke = None
        try:
            for sent in Stream.raw_events(reply):
                event = json.loads(sent.data or "{}")
                if event.get("type") != "error":
                    _add(event, message, blocks)
                elif "usage" not in message:  # Nothing had begun, so nothing was billed.
                    return self.read(event, **known)
                else:
                    said = self.endpoint.quote(ApiError.read(event).message)
                    raise CallFailedError(FailureKind.BROKEN, f"the reply broke off: {said}")
        except Exception as error:
            broke = self.endpoint.failure(error)
        message["content"] = [{"type": kind, kind: "".join(pieces)} for kind, pieces in blocks]
        response = self.read(message, **known)
        return replace(response, failure=broke) if broke and not response.stop_reason else response


def _add(
    event: dict[str, Any], message: dict[str, Any], blocks: list[tuple[str, list[str]]]
) -> None:
    match event.get("type"):
        case "content_block_delta":
            kind, pieces = blocks[event["index"]]
            pieces.append(event["delta"].get(kind, ""))
        case "content_block_start":
            kind = event["content_block"]["type"]
            blocks.append((kind, [event["content_block"].get(kind, "")]))
        case "message_start":
            message |= event["message"]
        case "message_delta":
            # Counts are cumulative, and a null one is unchanged.
            message["usage"] |= {name: n for name, n in event["usage"].items() if n is not None}
            message |= event["delta"]


def _usage(usage: dict[str, Any]) -> Usage:
    output = count(usage["output_tokens"])
    thinking = min(output, count((usage.get("output_tokens_details") or {}).get("thinking_tokens")))
    return Usage(
        input_tokens=count(usage["input_tokens"]),
        cache_read_tokens=count(usage.get("cache_read_input_tokens")),
        cache_write_tokens=count(usage.get("cache_creation_input_tokens")),
        output_tokens=output - thinking,
        thinking_tokens=thinking,
    )


def _failure(stop_reason: str, category: str | None) -> Failure | None:
    match stop_reason:
        case "end_turn":
            return None
        case "max_tokens":
            return CUT_OFF
        case "model_context_window_exceeded":  # More room would only buy the same cut again.
            return Failure(
                FailureKind.TOO_LARGE, "the item and its reply overflow the model's context"
            )
        case "refusal":
            reasoning = category == "reasoning_extraction"
            kind = FailureKind.REASONING_REFUSED if reasoning else FailureKind.REFUSED
            return Failure(kind, f"the model refused ({category or 'no reason given'})")
    return Failure(FailureKind.INVALID, f"the reply stopped with {stop_reason}")
