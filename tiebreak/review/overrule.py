"""The verdict that a person's decision makes."""

from collections.abc import Mapping
from dataclasses import replace

from tiebreak.review.answers import with_fields
from tiebreak.review.errors import InputError
from tiebreak.review.settings import NOT_STATED, PLAIN_FIELD, AnswerField, JobSettings
from tiebreak.review.text import storable
from tiebreak.review.verdicts import FieldVerdict, Verdict


def human_verdict(
    settings: JobSettings,
    current: Verdict,
    answer: str | Mapping[str, str] | None,
    passed: bool | None,
) -> Verdict:
    """Whatever the person does not give is confirmed as it stands."""
    verdict = replace(current, status="decided", decided_by="human", confidence=None, error=None)
    if settings.kind == "output":
        if answer is not None or (passed is None and current.passed is None):
            raise InputError("Say whether the output passed.")
        return _ruled(verdict, bool(current.passed if passed is None else passed))
    if passed is not None:
        raise InputError("This item is a question, so give its answer.")
    return _answered(
        settings, verdict, {PLAIN_FIELD: answer} if isinstance(answer, str) else answer
    )


def _ruled(verdict: Verdict, passed: bool) -> Verdict:
    score = verdict.quality_score if passed == verdict.passed else None
    issues = [] if passed else verdict.confirmed_issues
    return replace(verdict, passed=passed, quality_score=score, confirmed_issues=issues)


def _answered(settings: JobSettings, verdict: Verdict, given: Mapping[str, str] | None) -> Verdict:
    given = given or {}
    names = [field.name for field in settings.fields]
    if given.keys() - set(names):
        raise InputError(f"Give answers by field name: {', '.join(names)}.")
    fields: dict[str, FieldVerdict] = {}
    for field in settings.fields:
        before = verdict.fields.get(field.name)
        old = before["answer"] if before else verdict.answer or ""
        new = _checked(field, given.get(field.name, old))
        quote = before["quote"] if before and new == old else None
        fields[field.name] = {
            "answer": new,
            "confidence": None,
            "decided_by": "human",
            "quote": quote,
        }
    return with_fields(verdict, settings, fields)


def _checked(field: AnswerField, answer: str) -> str:
    if not (answer := storable(answer).strip()):
        raise InputError(
            "Give an answer." if field.name == PLAIN_FIELD else f"Give an answer for {field.name}."
        )
    if not field.choices or field.type in ("list", "set"):
        return answer
    for choice in (*field.choices, NOT_STATED):
        if choice.casefold() == answer.casefold():
            return choice
    raise InputError(f"{field.name} must be one of: {', '.join(field.choices)}.")
