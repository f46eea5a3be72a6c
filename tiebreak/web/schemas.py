"""The API's bodies, derived from the client's own types so that the two cannot drift apart."""

from dataclasses import is_dataclass
from decimal import Decimal
from functools import cache, reduce
from operator import or_
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints, is_typeddict

from fastapi import APIRouter, Security
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field, create_model

from tiebreak.client import Summary, Trail, VerdictRow
from tiebreak.review.settings import Mode


@cache
def as_json_type(kind: Any) -> Any:
    """The type of what a record's `to_json` gives."""
    if kind is Decimal:
        return float
    if is_dataclass(kind) or is_typeddict(kind):
        hints = get_type_hints(kind).items()
        members: dict[str, Any] = {name: (as_json_type(hint), ...) for name, hint in hints}
        name: str = kind.__name__
        return create_model(name, __config__=ConfigDict(extra="forbid"), **members)
    origin = get_origin(kind)
    if origin in (Union, UnionType):
        return reduce(or_, map(as_json_type, get_args(kind)))
    return origin[tuple(map(as_json_type, get_args(kind)))] if origin in (list, dict) else kind


JobBody, RowBody, TrailBody = map(as_json_type, (Summary, VerdictRow, Trail))
JobPage = create_model(
    "JobPage",
    jobs=(as_json_type(list[Summary]), ...),
    next=(str | None, Field(description="`before` for the next page, or null on the last.")),
)
VerdictPage = create_model(
    "VerdictPage",
    verdicts=(as_json_type(list[VerdictRow]), ...),
    next=(int | None, Field(description="`after` for the next page, or null on the last.")),
)
Retried = create_model("Retried", __base__=JobBody, retried=(int, ...))


class CostRange(BaseModel):
    """At live prices. Null when a model's price is unknown."""

    low: float | None
    expected: float | None
    high: float | None
    unpriced_models: list[str]


class DryRun(BaseModel):
    total: int
    mode: Mode
    strategy: str
    mapping: dict[str, Any] = Field(description="Which column became which part of an item.")
    notes: list[str]
    readers: dict[str, list[str]] = Field(description="Who would see the text, in which roles.")
    estimate: CostRange
    alternatives: dict[str, CostRange] = Field(description="Cheaper ways to run it, by flag.")
    needs_confirmation: bool


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Cap(_Body):
    max_cost: Decimal | None = Field(None, description="A new cap on the whole job's cost.")


class Decision(_Body):
    """With neither `answer` nor `passed`, it confirms the current verdict."""

    item: str | int = Field(description="The item's id.")
    answer: str | dict[str, str] | None = Field(None, description="With named fields, by name.")
    passed: bool | None = None
    note: str | None = None
    sampled: bool = Field(False, description="Whether the item came from the random sample.")


class Error(BaseModel):
    error: str = Field(examples=["invalid_input"])
    detail: str = Field(description="What is wrong, and what to do next.")


def api_router(prefix: str = "/api/jobs") -> APIRouter:
    # The guard checks the token. This only puts it in the OpenAPI document.
    bearer = Security(HTTPBearer(auto_error=False))
    failure = {"model": Error, "description": "Refused. `detail` says what to do next."}
    return APIRouter(prefix=prefix, dependencies=[bearer], responses={"default": failure})
