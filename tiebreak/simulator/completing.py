"""What the simulated model writes for a request, and the tokens that it counts."""

import time
from dataclasses import replace
from random import Random

import orjson

from tiebreak.review.calls import Usage
from tiebreak.simulator.exchange import Action, ApiError, Asked, Completion
from tiebreak.simulator.inventing import NOTE, invent

_BYTES_A_TOKEN = 4
_TURN_TOKENS = 8
_CACHE_SECONDS = 300
_MOST_CACHED_PREFIXES = 10_000
_REFUSALS_ALWAYS_BILLED = ("bio", "frontier_llm", "reasoning_extraction")


def tokens_in(text: str | bytes) -> int:
    return -(-len(text.encode() if isinstance(text, str) else text) // _BYTES_A_TOKEN)


class PromptCache:
    """An entry is readable once the reply that wrote it has begun, and lasts five minutes."""

    def __init__(self) -> None:
        self._spans: dict[int, tuple[float, float]] = {}

    def count(self, asked: Asked) -> Usage:
        """The prompt's tokens by class, were it run now."""
        if recorded := (asked.simulation.get("sample") or {}).get("input_tokens"):
            return Usage(input_tokens=int(recorded))
        prefix = tokens_in(asked.cacheable)
        schema = tokens_in(orjson.dumps(asked.schema)) if asked.schema else 0
        total = tokens_in(asked.system) + schema + tokens_in(asked.user) + _TURN_TOKENS
        if total > asked.context_window:
            message = f"prompt is too long: {total} tokens > {asked.context_window} maximum"
            code = None if asked.dialect == "anthropic" else "context_length_exceeded"
            raise ApiError(message, code=code)
        cached = prefix + schema
        if not prefix or cached < asked.cache_minimum:
            return Usage(input_tokens=total)
        readable_at, expires_at = self._spans.get(_key(asked), (0, 0))
        if readable_at <= time.monotonic() < expires_at:
            return Usage(input_tokens=total - cached, cache_read_tokens=cached)
        return Usage(input_tokens=total - cached, cache_write_tokens=cached)

    def keep(self, asked: Asked, prompt: Usage, delay: float) -> None:
        if prompt.total_input == prompt.input_tokens:
            return
        now, key = time.monotonic(), _key(asked)
        readable_at, expires_at = self._spans.pop(key, (0, 0))
        readable_at = min(readable_at, now + delay) if now < expires_at else now + delay
        self._spans[key] = (readable_at, now + _CACHE_SECONDS)
        if len(self._spans) > _MOST_CACHED_PREFIXES:
            del self._spans[next(iter(self._spans))]


def _key(asked: Asked) -> int:
    settings = [asked.body.get(name) for name in ("thinking", "output_config", "response_format")]
    return hash((asked.model, asked.cacheable, orjson.dumps(settings)))


def complete(asked: Asked, action: Action, prompt: Usage, unseeded: Random) -> Completion:
    seed = asked.simulation.get("seed")
    dice = unseeded if seed is None else Random(f"{seed}\n{asked.system}\n{asked.user}")
    stop_reason = action.stop_reason or ("refusal" if action.refusal else "end_turn")
    if stop_reason == "refusal" and action.reply is None:
        billed = asked.dialect != "anthropic" or action.refusal in _REFUSALS_ALWAYS_BILLED
        return Completion("", None, stop_reason, action.refusal, prompt, billed)

    reply = action.reply
    if reply is None:
        reply = invent(asked, dice) if asked.schema else NOTE
    text = reply if isinstance(reply, str) else orjson.dumps(reply).decode()
    thinks = asked.thinks or action.thinking is not None
    spare = max(0, asked.max_tokens - tokens_in(text))
    total = tokens_in(text) + (min(dice.randint(100, 500), spare) if thinks else 0)

    recorded = (asked.simulation.get("sample") or {}).get("output_tokens")
    if action.output_tokens is not None:
        total = action.output_tokens
    elif recorded is not None:
        total = int(recorded)
    elif stop_reason == "max_tokens":
        total = asked.max_tokens
    if total > asked.max_tokens and (recorded is None or action.output_tokens is not None):
        total, stop_reason, text = asked.max_tokens, "max_tokens", text[: len(text) // 2]
    elif stop_reason == "max_tokens" and action.reply is None:
        text = text[: len(text) // 2]

    visible = min(total, tokens_in(text)) if thinks else total
    usage = replace(prompt, output_tokens=visible, thinking_tokens=total - visible)
    summary = action.thinking if action.thinking is not None else NOTE * asked.shows_thinking
    return Completion(text, summary if thinks else None, stop_reason, action.refusal, usage, True)
