"""One call to a model: the step a strategy asks for, its request, and what comes back."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from tiebreak.review.settings import Effort

Task = Literal["solve", "resolve", "critique", "adjudicate"]
Meter = Literal["requests", "input_tokens", "output_tokens"]


@dataclass(frozen=True, slots=True)
class Step:
    """A call that a strategy wants, unique in its item by role and round."""

    role: str
    task: Task
    round: int = 1
    # Everything that the call reads beyond the item: earlier calls' work, as delimited text.
    brief: str = ""
    # The disputed fields for a resolver, or the flag ids for an adjudicator.
    subjects: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Finished:
    """A call that has ended, with its valid reply or the reason it has none."""

    step: Step
    reply: dict[str, Any] | None = None
    error: str | None = None
    thinking: str = ""


@dataclass(frozen=True, slots=True)
class Request:
    model: str
    system: str
    user: str
    # A JSON schema that every provider's strict mode accepts as it is. Shared: do not change it.
    schema: dict[str, Any]
    max_tokens: int
    timeout: float
    effort: Effort | None = None
    thinking_budget: int | None = None
    cache_system: bool = False
    # Simulated and replayed jobs only: `seed`, which makes the made-up reply repeatable, and for
    # a replay the recorded `sample` to serve.
    simulation: dict[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Usage:
    """Billed tokens, in classes that do not overlap."""

    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    thinking_tokens: int = 0

    @property
    def total_input(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    @property
    def total_output(self) -> int:
        return self.output_tokens + self.thinking_tokens


class FailureKind(StrEnum):
    THROTTLED = "throttled"
    UNAVAILABLE = "unavailable"  # a 5xx, or no connection was made
    EXPIRED = "expired"  # a batch ended without running the request
    TIMEOUT = "timeout"
    BROKEN = "broken"  # sent, and then the connection broke or the body was not a reply
    LOST = "lost"  # the worker died with the call in flight
    CUT_OFF = "cut_off"
    INVALID = "invalid"
    REASONING_REFUSED = "reasoning_refused"
    REFUSED = "refused"
    TOO_LARGE = "too_large"
    REJECTED = "rejected"  # any other request that the provider will not take
    BAD_KEY = "bad_key"
    NO_CREDIT = "no_credit"
    BAD_MODEL = "bad_model"  # unknown, or unable to do what the job asks of it

    @property
    def may_be_billed(self) -> bool:
        """Whether the provider may have charged without our seeing its count."""
        return self in (FailureKind.TIMEOUT, FailureKind.BROKEN, FailureKind.LOST)


@dataclass(frozen=True, slots=True)
class Failure:
    kind: FailureKind
    message: str
    retry_after: float | None = None


@dataclass(frozen=True, slots=True)
class Allowance:
    """One rate limit as a response's headers report it."""

    per_minute: int
    remaining: int


@dataclass(frozen=True, slots=True)
class Response:
    """What one attempt gave. With no failure, `text` is complete but not yet validated."""

    text: str = ""
    thinking: str = ""
    stop_reason: str | None = None
    request_id: str | None = None
    # None when the provider reported no count, or none that is final.
    usage: Usage | None = None
    # False for a refusal that reports usage and is not charged for.
    billed: bool = True
    failure: Failure | None = None
    allowances: dict[Meter, Allowance] = field(default_factory=dict)
