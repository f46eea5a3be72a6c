"""A job's options, as flags, job.toml, the Python client and the HTTP API all spell them."""

import tomllib
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar, Unpack

from pydantic import BaseModel, Field, ValidationError

from tiebreak.inputs import Format, InputOptions
from tiebreak.review.errors import InputError
from tiebreak.review.items import ItemKind
from tiebreak.review.presets import Preset, preset_roles
from tiebreak.review.settings import (
    AUDITING_STRATEGIES,
    AnswerField,
    AnswerType,
    Count,
    Dollars,
    Effort,
    Frozen,
    JobSettings,
    Provider,
    Strategy,
)
from tiebreak.review.text import storable

Parsed = TypeVar("Parsed", bound=BaseModel)
Money = float | Decimal | str


class Options(TypedDict, total=False):
    """None means "not given". Anything given here wins over the `config` file."""

    config: str | Path | None
    simulate: bool | None
    replay: bool | None
    seed: int | None
    sample: int | None

    strategy: Strategy | None
    threshold: float | None
    rounds: int | None
    share: Literal["mental-model", "thinking"] | None
    always_adjudicate: bool | None
    review_below: float | None

    instruction: str | None
    choices: Sequence[str] | None
    answer_type: AnswerType | None
    tolerance: float | None
    quote: bool | None
    fields: Sequence[Mapping[str, Any]] | None
    critics: Sequence[Mapping[str, str]] | None

    model: str | None
    roles: Mapping[str, str | Mapping[str, Any]] | None
    preset: Preset | None
    effort: Effort | None
    thinking_budget: int | None
    max_tokens: int | None

    max_cost: Money | None
    batch: bool | None
    reuse: bool | None
    timeout: float | None
    max_in_flight: int | None
    prices: Mapping[str, Mapping[str, Money]] | None
    limits: Mapping[str, Mapping[str, int]] | None

    question: str | None
    output: str | None
    prompt: str | None
    reference: str | None
    id: str | Sequence[str] | None
    context: str | Sequence[str] | None
    template: str | None
    skip_invalid: bool | None
    sheet: str | None
    encoding: str | None
    format: Format | None


class Submission(Frozen):
    """The options that belong neither to the input nor to the job's fixed settings."""

    simulate: bool = False
    replay: bool = False
    preset: Preset | None = None
    sample: Count | None = None
    max_cost: Dollars | None = Field(None, gt=0)


_PLAIN_FIELD = {
    "choices": "choices",
    "answer_type": "type",
    "tolerance": "tolerance",
    "quote": "quote",
}
_FOR_QUESTIONS = ("fields", *_PLAIN_FIELD)
_FOR_OUTPUTS = ("critics", "always_adjudicate")
ONLY_FOR = {"threshold": "gated", "rounds": "relay", "share": "relay", "always_adjudicate": "panel"}


def merged_options(**options: Unpack[Options]) -> dict[str, Any]:
    """The options that were given, on top of their config file's."""
    given = {key: value for key, value in options.items() if value is not None}
    config = given.pop("config", None)
    return _merge(_read_config(Path(str(config))) if config else {}, given)


class JobOptions:
    def __init__(self, **options: Unpack[Options]) -> None:
        values = _storable(merged_options(**options))
        if unknown := sorted(values.keys() - (Options.__annotations__.keys() - {"config"})):
            close = get_close_matches(unknown[0], Options.__annotations__, 1)
            hint = f" Did you mean {close[0]!r}?" if close and close != unknown[:1] else ""
            raise InputError(f"There is no option {unknown[0]!r}.{hint}")

        self.input = parse(InputOptions, _take(values, InputOptions.model_fields))
        self.submission = parse(Submission, _take(values, Submission.model_fields))
        if self.submission.simulate and self.submission.replay:
            raise InputError("Choose one of --simulate and --replay.")
        self._values = values
        # Not the job file's, since one file may serve several strategies.
        self._asked = {k for k, v in options.items() if v is not None and v is not False}

    @property
    def is_live(self) -> bool:
        return not (self.submission.simulate or self.submission.replay)

    @property
    def kind(self) -> ItemKind | None:
        """What the options say the items are, if they say."""
        if strategy := self._values.get("strategy"):
            return "output" if strategy in AUDITING_STRATEGIES else "question"
        if self.submission.replay or any(self._values.get(key) for key in _FOR_QUESTIONS):
            return "question"
        return "output" if any(self._values.get(key) for key in _FOR_OUTPUTS) else None

    def settings(self, kind: ItemKind, keys: Collection[Provider]) -> JobSettings:
        """`keys` holds the providers that a preset may use."""
        values = {"strategy": "panel" if kind == "output" else "self-relay", **self._values}
        for key in _FOR_QUESTIONS if kind == "output" else _FOR_OUTPUTS:
            if values.get(key):
                raise InputError(f"{key} does not apply to the strategy {values['strategy']}.")
        for key, strategy in ONLY_FOR.items():
            if key in self._asked and values["strategy"] != strategy:
                raise InputError(f"{key} has no effect without --strategy {strategy}.")
        if plain := _take(values, _PLAIN_FIELD):
            if "fields" in values:
                raise InputError(f"With named fields, set {next(iter(plain))} on each field.")
            if isinstance(plain.get("choices"), str):
                raise InputError('Give choices as a list, such as ["yes", "no"].')
            values["fields"] = [parse(AnswerField, {_PLAIN_FIELD[k]: v for k, v in plain.items()})]
        if not self.is_live:
            values["mode"] = "replayed" if self.submission.replay else "simulated"

        settings = parse(JobSettings, values)
        if preset := self.submission.preset:
            if preset == "economy" and "anthropic" not in settings.providers:
                raise InputError("--preset economy is for Claude. Name a cheap model with --role.")
            return parse(JobSettings, {**values, "roles": preset_roles(settings, preset, keys)})
        return settings


def parse(model: type[Parsed], values: Mapping[str, Any]) -> Parsed:
    """Validate what a user gave, with one line for each mistake."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        lines: list[str] = []
        for problem in error.errors():
            place = ".".join(map(str, problem["loc"]))
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] != "too_short" or not lines:
                lines.append(f"{place}: {message}" if place else message)
        raise InputError("\n".join(lines)) from None


def _storable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_storable(key): _storable(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(member) for member in value]
    return storable(value) if isinstance(value, str) else value


def _take(values: dict[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: values.pop(key) for key in keys if key in values}


def _merge(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(below)
    for key, value in above.items():
        under = merged.get(key)
        if (
            isinstance(under, Mapping)
            and isinstance(value, str)
            and key not in Options.__annotations__
        ):
            value = {"model": value}  # A role given by its model keeps the file's effort for it.
        both_tables = isinstance(under, Mapping) and isinstance(value, Mapping)
        merged[key] = _merge(merged[key], value) if both_tables else value
    return merged


def _read_config(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
