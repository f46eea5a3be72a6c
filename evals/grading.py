"""Marking one question's verdict against its reference."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import orjson

from tiebreak import compare
from tiebreak.inputs.values import as_text
from tiebreak.review.answers import Same
from tiebreak.review.errors import InputError
from tiebreak.review.items import Item
from tiebreak.review.settings import NOT_STATED, PLAIN_FIELD, SOLVERS, AnswerField, JobSettings
from tiebreak.review.verdicts import Verdict

_PROBLEMS_SHOWN = 10


class Key:
    """The right answers to one item. A field that the reference leaves out is not marked."""

    def __init__(
        self, settings: JobSettings, reference: str | None, same: Same = compare.same
    ) -> None:
        """Raises ValueError for a reference that no answer could match."""
        self._same = same
        self._fields = {field.name: field for field in settings.fields}
        if not (reference := (reference or "").strip()):
            raise ValueError("it has no reference")
        self.answers = {PLAIN_FIELD: reference}
        if settings.has_named_fields:
            self.answers = _by_field(reference, list(self._fields))
        for name, answer in self.answers.items():
            if answer.casefold().rstrip(".") == NOT_STATED:
                self.answers[name] = NOT_STATED
            else:
                _check_choice(self._fields[name], answer)

    def is_right(self, name: str, answer: str | None) -> bool:
        wanted = self.answers[name]
        if NOT_STATED in (answer, wanted):
            return answer == wanted
        return self._same(answer or "", wanted, self._fields[name])

    def all_right(self, answers: Mapping[str, str | None]) -> bool:
        return all(self.is_right(name, answers.get(name)) for name in self.answers)


def answers_of(verdict: Verdict) -> dict[str, str | None]:
    named = {name: field["answer"] for name, field in verdict.fields.items()}
    return {PLAIN_FIELD: verdict.answer, **named}


def mark(key: Key | None, verdict: Verdict) -> Counter[str]:
    """What happened on one item, as counts that add up over a job. An unread row has no key."""
    events = Counter({verdict.status: 1, "compared": verdict.disagreed is not None})
    events["disagreed"] = bool(verdict.disagreed)
    if key is None:
        return events
    answers = answers_of(verdict)
    marks = {name: key.is_right(name, answers.get(name)) for name in key.answers}
    events["right"] = all(marks.values())
    for name, right in marks.items():
        events.update({f"marked {name}": 1, f"right {name}": right})
    for comparison in verdict.comparisons:
        name = comparison["field"]
        if tuple(comparison["roles"]) != SOLVERS[:2] or name not in marks:
            continue
        on_offer = any(key.is_right(name, answer) for answer in comparison["answers"])
        if comparison["same"]:
            events.update(agreed=1, both_wrong=not on_offer)
        else:
            events.update(disputed=1, settled_right=marks[name])
            events.update(on_offer=on_offer, picked_right=on_offer and marks[name])
    return events


def check_references(items: Iterable[Item], settings: JobSettings) -> None:
    advice = (
        "Give each question a `reference`, or name its column with --reference. "
        "Outputs need `errors` instead."
    )
    check_each(items, lambda item: Key(settings, item.reference), advice)


def check_each(items: Iterable[Item], read: Callable[[Item], object], advice: str) -> None:
    """Refuse, all at once, the items on which `read` raises ValueError."""
    problems = []
    for item in items:
        try:
            if not item.problem:
                read(item)
        except ValueError as error:
            problems.append(f"  item {item.id!r}: {error}")
    if count := len(problems):
        more = [f"  and {count - _PROBLEMS_SHOWN:,} more"] * (count > _PROBLEMS_SHOWN)
        heading = f"{count:,} item{'s' * (count > 1)} cannot be scored:"
        raise InputError("\n".join([heading, *problems[:_PROBLEMS_SHOWN], *more, advice]))


def _by_field(reference: str, names: list[str]) -> dict[str, str]:
    given: Any = None
    with suppress(orjson.JSONDecodeError):
        given = orjson.loads(reference)
    if not isinstance(given, dict) and len(names) == 1:
        return {names[0]: reference}
    if not (isinstance(given, dict) and given):
        raise ValueError(f"its reference must be a JSON object with some of: {', '.join(names)}")
    if unknown := sorted(given.keys() - set(names)):
        raise ValueError(f"its reference has {unknown[0]!r}, and the fields are {', '.join(names)}")
    return {name: _as_answer(value) for name, value in given.items()}


def _as_answer(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return as_text(value).strip() or NOT_STATED


def _check_choice(field: AnswerField, answer: str) -> None:
    choices = ("yes", "no") if field.type == "boolean" else field.choices
    if field.type in ("list", "set") or not choices:
        return
    if not any(compare.same(answer, choice, field) for choice in choices):
        raise ValueError(f"its reference {answer[:80]!r} is not one of: {', '.join(choices)}")
