"""Chat transcripts, as OpenAI, Anthropic and ShareGPT logs keep them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import orjson

from tiebreak.inputs.rows import RowError
from tiebreak.inputs.values import as_json, as_text

_ROLES = {"gpt": "assistant", "model": "assistant", "ai": "assistant", "human": "user"}
_MEDIA = ("image", "audio", "file", "document", "video")


class Turn(NamedTuple):
    role: str
    text: str


def is_chat(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_message, value))


def read_turns(value: object) -> list[Turn]:
    """`value` is a list of messages or, from a cell, its JSON."""
    try:
        messages = as_json(orjson.loads(value) if isinstance(value, str) else value)
    except orjson.JSONDecodeError:
        messages = None
    if not is_chat(messages):
        raise RowError("its messages are not a JSON list of objects with a role and content")
    return [_turn(message) for message in messages]


def split_at_reply(turns: list[Turn]) -> tuple[str, str | None]:
    """All that came before the last assistant turn, and that turn."""
    for index in reversed(range(len(turns))):
        if turns[index].role == "assistant":
            return transcript(turns[:index]), turns[index].text
    return transcript(turns), None


def transcript(turns: list[Turn]) -> str:
    if len(turns) == 1 and turns[0].role == "user":
        return turns[0].text
    if not any(turn.text.strip() for turn in turns):
        return ""
    return "\n\n".join(f"[{turn.role}]\n{turn.text}" for turn in turns)


def as_prompt(value: object) -> str:
    """Any value as a model should read it: a list of messages is a transcript."""
    if type(value) is str:
        return as_text(value)
    if is_chat(value):
        return transcript(read_turns(value))
    return "" if isinstance(value, list | dict) and not value else as_text(value)


def as_reply(value: object) -> str:
    """Any value as an output: of a list of messages, the last assistant turn."""
    if type(value) is not str and is_chat(value):
        return split_at_reply(read_turns(value))[1] or ""
    return as_text(value)


def _is_message(value: object) -> bool:
    if not isinstance(value, Mapping):
        return False
    spoken = not value.keys().isdisjoint(("content", "parts", "tool_calls", "function_call"))
    return ("role" in value and spoken) or ("from" in value and "value" in value)


def _turn(message: dict[str, Any]) -> Turn:
    role = as_text(message.get("role") or message.get("from")).strip().lower()
    content = message.get("content", message.get("value", message.get("parts")))
    parts = [_part(part) for part in (content if isinstance(content, list) else [content])]
    parts += [as_text(message.get(key) or "") for key in ("refusal", "tool_calls", "function_call")]
    return Turn(_ROLES.get(role, role), "\n\n".join(filter(None, parts)))


def _part(part: object) -> str:
    if not isinstance(part, dict):
        return as_text(part)
    kind = as_text(part.get("type"))
    if any(word in kind for word in _MEDIA):
        raise RowError(f"a message holds {kind[:40]!r}, and only text can be reviewed")
    if "thinking" in kind:
        return ""
    return as_text(part if part.get("text") is None else part["text"])
