"""The errors that an output is known to have, from its `errors` and `checked` columns."""

from collections.abc import Iterable
from typing import Any

import orjson
from pydantic import BaseModel, ConfigDict, Field, field_validator

from tiebreak.evals.grading import check_each
from tiebreak.options import parse
from tiebreak.review.errors import InputError
from tiebreak.review.items import Item

ERRORS = "errors"
_ADVICE = (
    'Give each output `errors`: [] if it is clean, or a list such as [{"dimension": "logic", '
    '"description": "...", "keywords": ["..."]}].'
)


class KnownError(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)

    dimension: str = Field(min_length=1)
    description: str = Field(min_length=1)
    quote: str | None = None
    correction: str | None = None
    keywords: tuple[str, ...] = ()

    @field_validator("dimension")
    @classmethod
    def _fold(cls, dimension: str) -> str:
        return dimension.casefold()

    @field_validator("keywords", mode="before")
    @classmethod
    def _drop_blanks(cls, keywords: Any) -> Any:
        if isinstance(keywords, list):
            return [keyword for keyword in keywords if str(keyword).strip()]
        return keywords or ()


class Annotation(BaseModel):
    errors: tuple[KnownError, ...]
    # The dimensions in which `errors` is complete. None means all of them.
    checked: tuple[str, ...] | None = None

    @field_validator("errors", "checked", mode="before")
    @classmethod
    def _accept_json_in_a_cell(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        try:
            return orjson.loads(value) if value.strip() else None
        except orjson.JSONDecodeError:
            raise ValueError("it is not a JSON list") from None

    def covers(self, dimension: str) -> bool:
        return self.checked is None or dimension.casefold() in map(str.casefold, self.checked)


def annotation_of(item: Item) -> Annotation:
    """Raises ValueError. A row that could not be read has no errors and no checked dimension."""
    if item.problem:
        return Annotation(errors=(), checked=())
    if item.metadata.get(ERRORS) in (None, ""):
        raise ValueError("it has no `errors`")
    try:
        return parse(Annotation, item.metadata)
    except InputError as error:
        raise ValueError(str(error).splitlines()[0]) from None


def read_annotations(items: Iterable[Item]) -> list[Annotation]:
    found: list[Annotation] = []
    check_each(items, lambda item: found.append(annotation_of(item)), _ADVICE)
    return found
