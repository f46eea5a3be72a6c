"""Anthropic's Messages protocol: which requests it takes, and how it words replies."""

import math
import time
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import orjson

from tiebreak.review.calls import Meter
from tiebreak.simulator.catalogue import ClaudeModel, claude_model
from tiebreak.simulator.exchange import ApiError, Asked, Completion, text_of
from tiebreak.simulator.limits import Bucket
from tiebreak.simulator.schemas import check_schema

_MEMBERS = {
    *("model", "max_tokens", "messages", "system", "thinking", "output_config", "stream"),
    *("cache_control", "metadata", "stop_sequences", "service_tier", "inference_geo"),
    *("tools", "tool_choice", "simulation"),
}
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
_DELTA_CHARACTERS = 40


def read(asked: Asked) -> None:
    """Fill in `asked` from its body, or raise the error that the real API gives."""
    body = asked.body
    asked.model = body["model"]
    system, turns = body.get("system") or "", body["messages"]
    asked.system = text_of(system)
    asked.user = "\n\n".join(text_of(turn["content"]) for turn in turns)
    model = claude_model(asked.model)
    if extra := body.keys() - _MEMBERS:
        raise ApiError(f"{min(extra)}: Extra inputs are not permitted")
    if not asked.user.strip() or {turn["role"] for turn in turns} - {"user", "assistant"}:
        raise ApiError("messages: each needs some text, and the role user or assistant")
    if turns[-1]["role"] != "user":
        raise ApiError("This model does not support assistant message prefill.")
    asked.max_tokens = body["max_tokens"]
    if not isinstance(asked.max_tokens, int) or not 0 < asked.max_tokens <= model.max_tokens:
        raise ApiError(f"max_tokens: must be from 1 to {model.max_tokens} for {asked.model}")
    if asked.batch and body.get("stream"):
        raise ApiError("stream: not supported in a batch")
    _read_thinking(asked, model)
    if output_format := (body.get("output_config") or {}).get("format"):
        if output_format["type"] != "json_schema":
            raise ApiError("output_config.format.type: must be json_schema")
        asked.schema = output_format["schema"]
        check_schema(output_format["schema"], claude=True)
    asked.cache_minimum, asked.context_window = model.cache_minimum, model.context_window
    if isinstance(system, list):
        marked = [place for place, block in enumerate(system, 1) if block.get("cache_control")]
        asked.cacheable = text_of(system[: max(marked, default=0)])


def _read_thinking(asked: Asked, model: ClaudeModel) -> None:
    effort = (asked.body.get("output_config") or {}).get("effort")
    if effort and effort not in model.efforts:
        raise ApiError(f"output_config.effort: {asked.model} does not support {effort!r}")
    if not (thinking := asked.body.get("thinking")):
        asked.thinks = model.thinks_unasked
        return
    kind = thinking["type"]
    asked.thinks = kind in ("adaptive", "enabled")
    if kind not in model.thinking:
        raise ApiError(f"thinking.type: {asked.model} does not support {kind!r}")
    if not asked.thinks and model.must_think_at_top_effort and effort in ("xhigh", "max"):
        raise ApiError(f"thinking.type: {kind!r} needs effort high or lower")
    allowed = {"enabled": {"budget_tokens", "display"}, "adaptive": {"display"}}.get(kind, set())
    if extra := thinking.keys() - allowed - {"type"}:
        raise ApiError(f"thinking.{kind}.{min(extra)}: Extra inputs are not permitted")
    if kind == "enabled" and not 1024 <= thinking["budget_tokens"] < asked.max_tokens:
        raise ApiError("thinking.budget_tokens: must be at least 1024, and below max_tokens")
    usual = "summarized" if "enabled" in model.thinking else "omitted"
    asked.shows_thinking = (thinking.get("display") or usual) == "summarized"


def reply(asked: Asked, completion: Completion, number: int) -> dict[str, Any]:
    content: list[dict[str, Any]] = []
    if completion.thinking is not None:
        content.append({"type": "thinking", "thinking": completion.thinking, "signature": "c2lt"})
    if completion.text:
        content.append({"type": "text", "text": completion.text})
    usage, refused = completion.usage, completion.stop_reason == "refusal"
    return {
        "type": "message",
        "id": f"msg_simulated_{number}",
        "role": "assistant",
        "model": asked.model,
        "content": content,
        "stop_reason": completion.stop_reason,
        "stop_details": {"type": "refusal", "category": completion.refusal} if refused else None,
        "stop_sequence": None,
        "usage": {
            "input_tokens": usage.input_tokens,
            "cache_read_input_tokens": usage.cache_read_tokens,
            "cache_creation_input_tokens": usage.cache_write_tokens,
            "output_tokens": usage.total_output,
            "output_tokens_details": {"thinking_tokens": usage.thinking_tokens},
            "service_tier": "batch" if asked.batch else "standard",
        },
    }


def error_reply(error: ApiError, number: int) -> dict[str, Any]:
    kind = error.type or _ERROR_TYPES.get(error.status, "api_error")
    details = {"details": {"error_code": error.code}} if error.code else {}
    return {
        "type": "error",
        "error": {"type": kind, "message": str(error), **details},
        "request_id": f"req_simulated_{number}",
    }


def headers(buckets: Mapping[Meter, Bucket], number: int) -> dict[str, str]:
    fields = {"request-id": f"req_simulated_{number}"}
    for meter, bucket in buckets.items():
        name = f"anthropic-ratelimit-{meter.replace('_', '-')}"
        full_at = math.ceil(time.time() + bucket.wait_for(bucket.capacity))
        fields[f"{name}-limit"] = str(bucket.per_minute)
        fields[f"{name}-remaining"] = str(bucket.remaining)
        fields[f"{name}-reset"] = _rfc_3339(full_at)
    return fields


@lru_cache(maxsize=256)
def _rfc_3339(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def stream(message: dict[str, Any], fault: str | None) -> bytes:
    events = list(_events(message))
    if fault:
        del events[-3:]
    if fault == "error":
        events.append(error_reply(ApiError("Overloaded", 529), 0))
    return b"".join(
        b"event: %s\ndata: %s\n\n" % (event["type"].encode(), orjson.dumps(event))
        for event in events
    )


def _events(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    ending = {name: message[name] for name in ("stop_reason", "stop_details", "stop_sequence")}
    so_far = message["usage"] | {"output_tokens": 1, "output_tokens_details": None}
    start: dict[str, Any] = message | dict.fromkeys(ending) | {"content": [], "usage": so_far}
    yield {"type": "message_start", "message": start}
    yield {"type": "ping"}
    for index, block in enumerate(message["content"]):
        kind = block["type"]
        yield {"type": "content_block_start", "index": index, "content_block": block | {kind: ""}}
        for at in range(0, len(block[kind]), _DELTA_CHARACTERS):
            delta = {"type": f"{kind}_delta", kind: block[kind][at : at + _DELTA_CHARACTERS]}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    final = {name: message["usage"][name] for name in ("output_tokens", "output_tokens_details")}
    yield {"type": "message_delta", "delta": ending, "usage": {"input_tokens": None, **final}}
    yield {"type": "message_stop"}
