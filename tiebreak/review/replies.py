"""The shape of each task's reply: its JSON schema, and its validation."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    WithJsonSchema,
    create_model,
)

from tiebreak.review.settings import NOT_STATED, PLAIN_FIELD, AnswerField
from tiebreak.review.verdicts import SEVERITIES

MENTAL_MODEL = ("interpretation", "key_steps", "rejected_approaches", "potential_errors")


def _strict_object(schema: dict[str, Any]) -> None:
    schema["additionalProperties"] = False
    schema.pop("title", None)
    for member in schema["properties"].values():
        member.pop("title", None)


class _Reply(BaseModel):
    model_config = ConfigDict(json_schema_extra=_strict_object, allow_inf_nan=False)


def _described(annotation: Any, description: str) -> Any:
    return Annotated[annotation, Field(description=description)]


def _bounded(annotation: Any, json_type: str, highest: int, description: str) -> Any:
    # Providers reject minimum and maximum in a schema, so the range is only checked here.
    schema = WithJsonSchema({"type": json_type, "description": description})
    return Annotated[annotation, Field(ge=0, le=highest), schema]


def _one_of(choices: Sequence[str]) -> Any:
    # Providers may return an enum's value in another letter case.
    spellings = {choice.strip().casefold(): choice for choice in choices}

    def respell(value: str) -> str:
        if (choice := spellings.get(value.strip().casefold())) is None:
            raise ValueError("not one of the allowed values")
        return choice

    schema = WithJsonSchema({"type": "string", "enum": list(spellings.values())})
    return Annotated[str, AfterValidator(respell), schema]


def _list_of(annotation: Any) -> Any:
    return list[annotation]


def _object(name: str, members: dict[str, Any]) -> type[BaseModel]:
    # Aliases let users name a field `copy` or `due-date`.
    fields: dict[str, Any] = {
        f"member_{index}": (annotation, Field(alias=key))
        for index, (key, annotation) in enumerate(members.items())
    }
    return create_model(name, __base__=_Reply, **fields)


_CHANCE = "The probability, from 0 to 1, that this is right."
_CONFIDENCE = _bounded(float, "number", 1, _CHANCE)
_RECORDED_CONFIDENCE = _bounded(float | None, "number", 1, _CHANCE)
_SCORE = _bounded(int, "integer", 100, "From 0 (unusable) to 100 (faultless).")
_JUSTIFICATION = {
    "interpretation": _described(str, "One sentence on what is being asked."),
    "key_steps": _described(list[str], "The few facts or results that support the answer."),
    "rejected_approaches": _described(list[str], "Plausible alternatives, and why not. May be []."),
    "potential_errors": _described(list[str], "What a checker should verify. May be []."),
}


def _answer_members(field: AnswerField, *, named: bool, recorded: bool) -> dict[str, Any]:
    choices = ("yes", "no") if field.type == "boolean" else field.choices
    if choices and named:
        choices = (*choices, NOT_STATED)
    answer = _one_of(choices) if choices and not recorded else str
    if field.type in ("list", "set") and not recorded:
        answer = _list_of(answer)
    members = {"answer": answer, "confidence": _RECORDED_CONFIDENCE if recorded else _CONFIDENCE}
    if field.quote:
        quote = _described(str, "One passage, copied exactly, that supports it. Empty if none.")
        return {"quote": quote, **members}
    return members


class ReplyShape:
    """A reply's schema, and the way from a model's text to the form that strategies read."""

    def __init__(self, members: dict[str, Any]) -> None:
        self._model = _object("Reply", members)
        self.schema = self._model.model_json_schema()
        self.schema_text = json.dumps(self.schema)

    def parse(self, text: str) -> dict[str, Any]:
        """Raises ValueError, with a message that holds none of the text."""
        # Postgres cannot hold NUL. Escaped backslashes go first, so that only a real one matches.
        text = text.replace("\\\\", "\\u005c").replace("\\u0000", "\\ufffd")
        try:
            reply = self._model.model_validate_json(text).model_dump(by_alias=True)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "the reply"
            raise ValueError(f"{place}: {first['msg']}") from None
        if "answer" in reply:
            keys = reply.keys() & {"answer", "confidence", "quote"}
            reply["answers"] = {PLAIN_FIELD: {key: reply.pop(key) for key in keys}}
        for given in reply.get("answers", {}).values():
            given["answer"] = _as_text(given["answer"])
        return reply


def _as_text(answer: str | list[str]) -> str:
    if isinstance(answer, list):
        if len(answer) != 1 or _as_text(answer[0]) != NOT_STATED:
            return json.dumps(answer, ensure_ascii=False)
        return NOT_STATED
    answer = answer.strip()
    return NOT_STATED if answer.casefold().rstrip(".") == NOT_STATED else answer


def answer_shape(
    fields: tuple[AnswerField, ...], *, named: bool, resolver: bool, plain: bool, recorded: bool
) -> ReplyShape:
    """`plain` leaves out the justification; `recorded` admits what recordings lack."""
    members: dict[str, Any] = {}
    if not plain:
        rationale = {"rationale": _described(str, "The deciding evidence, in a few sentences.")}
        members |= rationale if resolver else _JUSTIFICATION
    if not named:
        return ReplyShape(members | _answer_members(fields[0], named=named, recorded=recorded))
    answers = {
        field.name: _object(
            f"Answer{index}", _answer_members(field, named=named, recorded=recorded)
        )
        for index, field in enumerate(fields)
    }
    return ReplyShape(members | {"answers": _object("Answers", answers)})


def critique_shape(dimensions: tuple[str, ...]) -> ReplyShape:
    """A generalist is given `dimensions`, and names one on each flag."""
    flag = {
        "description": _described(str, "What is wrong, and what would be right."),
        "quote": _described(str, "The faulty words, copied exactly. Empty for an omission."),
        "severity": _one_of(SEVERITIES),
    }
    if dimensions:
        flag["dimension"] = _one_of(dimensions)
    flags = _list_of(_object("Flag", flag))
    return ReplyShape({"flags": flags, "score": _SCORE, "confidence": _CONFIDENCE})


def adjudication_shape(dimensions: tuple[str, ...], flag_ids: tuple[str, ...]) -> ReplyShape:
    flag_id = _one_of(flag_ids) if flag_ids else str
    issue = {
        "description": _described(str, "What is wrong, and what would be right."),
        "dimension": _one_of(dimensions),
        "severity": _one_of(SEVERITIES),
        "flags": _described(_list_of(flag_id), "The ids of the flags that raise it."),
    }
    dismissal = {"flag": flag_id, "reason": _described(str, "Why it is not a real fault.")}
    return ReplyShape(
        {
            "confirmed_issues": _list_of(_object("Issue", issue)),
            "dismissed_flags": _list_of(_object("Dismissal", dismissal)),
            "quality_score": _SCORE,
            "confidence": _CONFIDENCE,
        }
    )
