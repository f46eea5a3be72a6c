"""Chat Completions, as OpenAI, Gemini and local servers speak it."""

import json
from typing import Any

from tiebreak.providers.abilities import unable
from tiebreak.providers.endpoint import Endpoint, count, envelope
from tiebreak.providers.failures import CUT_OFF, ApiError
from tiebreak.review.calls import Failure, FailureKind, Request, Response, Usage
from tiebreak.review.settings import split_model
from tiebreak.settings import Credentials


class Chat:
    def __init__(self, provider: str, credentials: Credentials) -> None:
        self.endpoint = Endpoint(provider, credentials)
        # Ollama ignores the newer name, and OpenAI's reasoning models reject the older.
        self._limit_name = "max_tokens" if provider == "local" else "max_completion_tokens"

    def call(self, request: Request) -> Response:
        reply = self.endpoint.post("/chat/completions", self._body(request), request.timeout)
        try:
            return self._read(json.loads(reply.content), **envelope(reply))
        except Exception as error:
            return Response(failure=self.endpoint.failure(error), **envelope(reply))

    def _body(self, request: Request) -> dict[str, Any]:
        if request.thinking_budget and request.effort != "none":
            raise unable(request, "takes no --thinking-budget. Use --effort instead.")
        schema = {"name": "reply", "schema": request.schema, "strict": True}
        return {
            "model": split_model(request.model)[1],
            "messages": [
                {"role": "system", "content": request.system},
                {"role": "user", "content": request.user},
            ],
            "response_format": {"type": "json_schema", "json_schema": schema},
            self._limit_name: request.max_tokens,
            **({"reasoning_effort": request.effort} if request.effort else {}),
            **self.endpoint.simulation(request),
        }

    def _read(self, completion: dict[str, Any], **known: Any) -> Response:
        if completion.get("error"):
            return Response(failure=self.endpoint.rejection(ApiError.read(completion)), **known)
        usage = _usage(completion["usage"]) if completion.get("usage") else None
        if not completion["choices"]:
            failure = Failure(FailureKind.INVALID, "the reply holds no answer")
            return Response(usage=usage, failure=failure, **known)
        choice = completion["choices"][0]
        message, finish = choice.get("message") or {}, choice["finish_reason"]
        return Response(
            text=_text(message.get("content")),
            thinking=_text(message.get("reasoning_content") or message.get("reasoning")),
            stop_reason=_text(finish) or None,
            usage=usage,
            failure=self._failure(_text(finish), _text(message.get("refusal"))),
            **known,
        )

    def _failure(self, finish: str, refusal: str) -> Failure | None:
        # Gemini appends its reason, as in "content_filter: RECITATION".
        if refusal or finish.startswith("content_filter"):
            reason = self.endpoint.quote(refusal or finish)
            return Failure(FailureKind.REFUSED, f"the model refused ({reason})")
        if finish == "stop":
            return None
        if finish == "length":
            return CUT_OFF
        return Failure(FailureKind.INVALID, f"the reply stopped with {finish or 'no reason'}")


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _usage(usage: dict[str, Any]) -> Usage:
    prompt, completion = count(usage["prompt_tokens"]), count(usage.get("completion_tokens"))
    cached = usage.get("prompt_tokens_details") or {}
    read = min(prompt, count(cached.get("cached_tokens")))
    written = min(prompt - read, count(cached.get("cache_write_tokens")))
    # Gemini may leave thinking out of completion_tokens, and show it only in the total.
    output = max(completion, count(usage.get("total_tokens")) - prompt)
    reasoning = count((usage.get("completion_tokens_details") or {}).get("reasoning_tokens"))
    thinking = min(output, max(reasoning, output - completion))
    return Usage(prompt - read - written, read, written, output - thinking, thinking)
