"""The simulated provider's side of one model call: check it, limit it, answer it and bill it."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, fields
from random import Random
from typing import TypeVar

from tiebreak.review.calls import Usage
from tiebreak.simulator import chat, messages
from tiebreak.simulator.completing import PromptCache, complete
from tiebreak.simulator.exchange import Action, ApiError, Asked, Completion, Entry
from tiebreak.simulator.limits import Limits
from tiebreak.simulator.options import Options

_T = TypeVar("_T")
_AS_USUAL = Action()
_NOTHING = Usage()
_TOKEN_CLASSES = tuple(field.name for field in fields(Usage))
_COUNTS = ("requests", "billed", "throttled", "errors", "model_lookups", *_TOKEN_CLASSES)


@dataclass(frozen=True, slots=True)
class Outcome:
    number: int
    action: Action
    # None for a batch's request that expired.
    result: Completion | ApiError | None
    delay: float


class Provider:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.limits = Limits(options)
        self.ledger: list[Entry] = []
        self.totals = Counter(dict.fromkeys(_COUNTS, 0))
        # The first exception from a script, kept so that the test that wrote it fails.
        self.script_error: Exception | None = None
        self._cache = PromptCache()
        self._dice = Random()

    def check_key(self, headers: dict[str, str]) -> None:
        given = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        if given != self.options.api_key:
            # Echoed on purpose, as some providers do.
            raise ApiError(f"Incorrect API key provided: {given}", 401, code="invalid_api_key")

    def scripted(self, script: Callable[[_T], Action | None] | None, subject: _T) -> Action:
        try:
            return (script and script(subject)) or _AS_USUAL
        except Exception as error:
            self.script_error = self.script_error or error
            raise ApiError(f"The simulator's script raised {error!r}", 500) from error

    def run(self, asked: Asked, headers: dict[str, str]) -> Outcome:
        """Everything is settled on arrival, so a client that hangs up is billed all the same."""
        action, delay = _AS_USUAL, 0.0
        result: Completion | ApiError | None = None
        try:
            prompt = self._admit(asked, headers)
            action = self.scripted(self.options.script, asked)
            delay = action.delay or 0.0
            if error := action.error() or self._chance_error():
                raise error
            if not (action.expired and asked.batch):
                delay = self.options.latency if action.delay is None else action.delay
                result = complete(asked, action, prompt, self._dice)
                self._cache.keep(asked, prompt, 0 if asked.batch else delay)
                if not asked.batch:
                    self.limits.charge(asked, result.usage)
        except ApiError as error:
            result = error.with_traceback(None)
        if result:
            self._record(asked, headers, result)
        return Outcome(self.totals["requests"], action, result, delay)

    def _admit(self, asked: Asked, headers: dict[str, str]) -> Usage:
        try:
            if asked.dialect == "anthropic":
                messages.read(asked)
            else:
                chat.read(asked, any_model=self.options.any_model)
        except (AttributeError, LookupError, TypeError) as error:
            raise ApiError(f"A member is missing or of the wrong type: {error}") from None
        finally:  # A bad key outranks every other fault, and the ledger still shows the request.
            self.check_key(headers)
        if asked.dialect == "anthropic" and "anthropic-version" not in headers:
            raise ApiError("anthropic-version: header is required")
        prompt = self._cache.count(asked)
        if not asked.batch:
            self.limits.admit(asked, prompt)
        return prompt

    def _chance_error(self) -> ApiError | None:
        if self._dice.random() < self.options.error_rate:
            return ApiError("A simulated outage.", self._dice.choice((500, 529)))
        return None

    def _record(self, asked: Asked, headers: dict[str, str], result: Completion | ApiError) -> None:
        status, text, billed, usage = 200, "", False, _NOTHING
        if isinstance(result, ApiError):
            status = result.status
            self.totals["throttled" if status == 429 else "errors"] += 1
        elif result.billed:
            text, billed, usage = result.text, True, result.usage
            self.totals["billed"] += 1
            for name in _TOKEN_CLASSES:
                self.totals[name] += getattr(usage, name)
        self.totals["requests"] += 1
        if self.options.keep_ledger:
            self.ledger.append(
                Entry(
                    model=asked.model,
                    task=asked.task,
                    system=asked.system,
                    user=asked.user,
                    schema=asked.schema,
                    body=asked.body,
                    status=status,
                    usage=usage,
                    billed=billed,
                    batch=asked.batch,
                    arrived_at=time.time(),
                    text=text,
                    headers=headers,
                )
            )
