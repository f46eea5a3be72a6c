"""One request to the simulator: what was asked, what a script wants, and what came of it."""

import re
import threading
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from tiebreak.review.calls import Task, Usage

Dialect = Literal["anthropic", "openai", "gemini", "local"]

_OPENING_TAG = re.compile(r"<([\w-]+)-([0-9a-f]{12})>\n")


class ApiError(Exception):
    """An error reply. Without a `type`, it has the protocol's usual one for the status."""

    def __init__(
        self,
        message: str,
        status: int = 400,
        *,
        type: str | None = None,
        code: str | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.type = type
        self.code = code
        self.retry_after = retry_after


@dataclass
class Asked:
    """A request in the form that both protocols share."""

    dialect: Dialect
    body: dict[str, Any]
    model: str = ""
    system: str = ""
    user: str = ""
    schema: dict[str, Any] | None = None
    max_tokens: int = 0
    thinks: bool = False
    shows_thinking: bool = False
    # The start of the prompt that may be cached, once it has `cache_minimum` tokens.
    cacheable: str = ""
    cache_minimum: int = 1024
    context_window: int = 1_000_000
    batch: bool = False

    @property
    def simulation(self) -> dict[str, Any]:
        return self.body.get("simulation") or {}

    @cached_property
    def blocks(self) -> dict[str, list[str]]:
        """The user prompt's delimited texts, by label."""
        blocks: dict[str, list[str]] = {}
        position = 0
        while tag := _OPENING_TAG.search(self.user, position):
            position = self.user.find(f"\n</{tag[1]}-{tag[2]}>", tag.end())
            if position < 0:
                break
            blocks.setdefault(tag[1], []).append(self.user[tag.end() : position])
        return blocks

    @property
    def task(self) -> Task | None:
        """None for a request that is not one of Tiebreak's."""
        members = (self.schema or {}).get("properties", {})
        if not self.blocks:
            return None
        if "confirmed_issues" in members:
            return "adjudicate"
        if "flags" in members:
            return "critique"
        if "answer" in members or "answers" in members:
            return "resolve" if "candidate" in self.blocks else "solve"
        return None


@dataclass(frozen=True, kw_only=True)
class Action:
    """What a script wants done with one request. Whatever it leaves out is made up as usual."""

    # The model's words: a dict is sent as JSON, and a string as it is.
    reply: dict[str, Any] | str | None = None
    thinking: str | None = None
    # In Anthropic's words, on either protocol.
    stop_reason: str | None = None
    # A refusal's category. It comes before any output unless there is a `reply`.
    refusal: str | None = None
    # All output, thinking included. More than max_tokens cuts the reply off there.
    output_tokens: int | None = None

    # An error instead of a reply, which is not billed. In a batch, an errored result.
    status: int | None = None
    error_type: str | None = None
    error_code: str | None = None
    message: str = "A simulated error."
    retry_after: float | None = None
    # In a batch: the request is never run.
    expired: bool = False

    # The faults below happen on the way back, so the request is billed.
    delay: float | None = None  # in place of the simulator's latency
    until: threading.Event | None = None  # hold the reply until this is set
    hang: bool = False  # hold the connection until the client gives up
    drop: bool = False  # close the connection: at once, or halfway through a stream
    http_body: bytes | None = None  # in place of the protocol's own
    stream_fault: Literal["ends_early", "error"] | None = None

    def error(self) -> ApiError | None:
        if self.status is None:
            return None
        return ApiError(
            self.message,
            self.status,
            type=self.error_type,
            code=self.error_code,
            retry_after=self.retry_after,
        )


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    # None when there is no thinking block.
    thinking: str | None
    stop_reason: str
    refusal: str | None
    usage: Usage
    billed: bool


@dataclass(frozen=True, slots=True)
class Entry:
    """One line of the ledger, written as the request arrives."""

    model: str
    task: Task | None
    system: str
    user: str
    schema: dict[str, Any] | None
    body: dict[str, Any]
    status: int
    # What was billed, so all zeros unless `billed`.
    usage: Usage
    billed: bool
    batch: bool
    arrived_at: float  # time.time()
    text: str = ""
    headers: dict[str, str] = field(default_factory=dict)


def text_of(content: str | list[dict[str, Any]]) -> str:
    """A turn's content, which both protocols allow as a string or as blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if block["type"] == "text")
