"""The Chat Completions protocol: which requests it takes, and how it words replies."""

import time
from collections.abc import Mapping
from typing import Any, get_args

from tiebreak.review.calls import Meter
from tiebreak.review.settings import Effort
from tiebreak.simulator.catalogue import CHAT_MODELS
from tiebreak.simulator.exchange import ApiError, Asked, Completion, text_of
from tiebreak.simulator.limits import Bucket
from tiebreak.simulator.schemas import check_schema

_MEMBERS = {
    *("model", "messages", "response_format", "max_completion_tokens", "max_tokens"),
    *("reasoning_effort", "temperature", "top_p", "seed", "n", "stream", "store", "user"),
    *("presence_penalty", "frequency_penalty", "metadata", "tools", "tool_choice", "simulation"),
}
_MOST_TOKENS = 128_000
_FINISH_REASONS = {
    "end_turn": "stop",
    "refusal": "stop",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
}
_ERROR_TYPES = {429: "rate_limit_error", 500: "server_error", 503: "server_error"}


def read(asked: Asked, *, any_model: bool) -> None:
    """Fill in `asked` from its body, or raise the error that the real API gives."""
    body, local = asked.body, asked.dialect == "local"
    asked.model = body["model"]
    texts: dict[bool, list[str]] = {True: [], False: []}
    for turn in body["messages"]:
        texts[turn["role"] in ("system", "developer")].append(text_of(turn["content"]))
    asked.system = asked.cacheable = "\n\n".join(texts[True])
    asked.user = "\n\n".join(texts[False])
    if not (any_model or local or asked.model in CHAT_MODELS[asked.dialect]):
        raise ApiError(f"The model `{asked.model}` does not exist.", 404, code="model_not_found")
    _check_members(asked)
    # As Ollama does, the local server heeds only the older name.
    limit = body.get("max_tokens" if local else "max_completion_tokens") or _MOST_TOKENS
    if not isinstance(limit, int) or not 0 < limit <= _MOST_TOKENS:
        raise ApiError(f"max_completion_tokens must be from 1 to {_MOST_TOKENS}.")
    asked.max_tokens = limit
    asked.thinks = not local and body.get("reasoning_effort") != "none"
    if described := (body.get("response_format") or {}).get("json_schema"):
        if not described.get("name"):
            raise ApiError("Missing required parameter: 'response_format.json_schema.name'.")
        asked.schema = described["schema"]
        if described.get("strict"):
            check_schema(described["schema"], claude=False)


def _check_members(asked: Asked) -> None:
    body = asked.body
    if extra := body.keys() - _MEMBERS:
        raise ApiError(f"Unknown parameter: {min(extra)!r}.", code="unknown_parameter")
    if body.get("stream"):
        raise ApiError("The simulator does not stream chat completions.")
    if body.get("reasoning_effort") not in (None, *get_args(Effort)):
        raise ApiError("Unsupported value for 'reasoning_effort'.", code="unsupported_value")
    if asked.dialect == "openai":
        if "max_tokens" in body:
            raise ApiError("'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if body.get("temperature", 1) != 1 or body.get("top_p", 1) != 1:
            raise ApiError("Only the default sampling is supported.", code="unsupported_value")


def reply(asked: Asked, completion: Completion, number: int) -> dict[str, Any]:
    usage, refused = completion.usage, completion.stop_reason == "refusal"
    counts: dict[str, Any] = {
        "prompt_tokens": usage.total_input,
        "prompt_tokens_details": {
            "cached_tokens": usage.cache_read_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
        },
        "total_tokens": usage.total_input + usage.total_output,
    }
    if asked.dialect == "gemini":  # It has been seen to count thinking in the total alone.
        counts["completion_tokens"] = usage.output_tokens
    else:
        counts["completion_tokens"] = usage.total_output
        counts["completion_tokens_details"] = {"reasoning_tokens": usage.thinking_tokens}
    message = {
        "role": "assistant",
        "content": completion.text or None,
        "refusal": f"Simulated refusal: {completion.refusal}" if refused else None,
    }
    finish = _FINISH_REASONS.get(completion.stop_reason, completion.stop_reason)
    return {
        "object": "chat.completion",
        "id": f"chatcmpl-simulated-{number}",
        "created": int(time.time()),
        "model": asked.model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": counts,
    }


def error_reply(error: ApiError, number: int) -> dict[str, Any]:
    kind = error.type or _ERROR_TYPES.get(error.status, "invalid_request_error")
    return {"error": {"type": kind, "message": str(error), "code": error.code, "param": None}}


def headers(buckets: Mapping[Meter, Bucket], number: int) -> dict[str, str]:
    fields = {"x-request-id": f"req_simulated_{number}"}
    for meter, bucket in buckets.items():
        name = "requests" if meter == "requests" else "tokens"
        fields[f"x-ratelimit-limit-{name}"] = str(bucket.per_minute)
        fields[f"x-ratelimit-remaining-{name}"] = str(bucket.remaining)
        fields[f"x-ratelimit-reset-{name}"] = f"{bucket.wait_for(bucket.capacity):.3f}s"
    return fields
