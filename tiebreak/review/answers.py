"""Settling an item's answer fields one by one, and the verdict that they add up to."""

import json
from collections.abc import Callable
from typing import Any

from tiebreak.review.calls import Finished
from tiebreak.review.items import Item
from tiebreak.review.settings import NOT_STATED, PLAIN_FIELD, AnswerField, JobSettings
from tiebreak.review.text import holds_quote
from tiebreak.review.verdicts import FieldVerdict, Verdict

Same = Callable[[str, str, AnswerField], bool]


def given(call: Finished, field: AnswerField) -> dict[str, Any]:
    """A successful call's answer, confidence and quote for one field."""
    assert call.reply is not None
    answer: dict[str, Any] = call.reply["answers"][field.name]
    return answer


def failure_of(*calls: Finished) -> str:
    return "; ".join(f"{call.step.role} failed: {call.error}" for call in calls if not call.reply)


def with_fields(
    verdict: Verdict, settings: JobSettings, fields: dict[str, FieldVerdict]
) -> Verdict:
    """Put each field's answer into a verdict. The plain case keeps its field only for a quote."""
    answers = {name: field["answer"] for name, field in fields.items()}
    if settings.has_named_fields:
        verdict.answer, verdict.fields = json.dumps(answers, ensure_ascii=False), fields
    else:
        verdict.answer = answers[PLAIN_FIELD]
        verdict.fields = fields if settings.fields[0].quote else {}
    return verdict


class Tally:
    """What has been compared and settled so far for one question."""

    def __init__(self, settings: JobSettings, item: Item, same: Same) -> None:
        self.settings = settings
        self.item = item
        self.disagreed: bool | None = None
        self._same = same
        self._settled: dict[str, FieldVerdict] = {}
        self._doubts: list[str] = []
        self._comparisons: list[dict[str, Any]] = []

    @property
    def open_fields(self) -> list[AnswerField]:
        return [field for field in self.settings.fields if field.name not in self._settled]

    def agree(self, field: AnswerField, first: Finished, second: Finished) -> bool:
        a, b = given(first, field)["answer"], given(second, field)["answer"]
        same: bool = a == b if NOT_STATED in (a, b) else bool(a and b) and self._same(a, b, field)
        roles = [first.step.role, second.step.role]
        self._comparisons.append(
            {"field": field.name, "roles": roles, "answers": [a, b], "same": same}
        )
        return same

    def settle(self, field: AnswerField, decided_by: str | None, *backers: Finished) -> None:
        """The most confident backer's answer stands; a tie goes to the first."""
        answers = [given(call, field) for call in backers]
        best = max(answers, key=lambda answer: (bool(answer["answer"]), answer["confidence"] or 0))
        self._settled[field.name] = {
            "answer": best["answer"],
            "confidence": best["confidence"],
            "decided_by": decided_by,
            "quote": best.get("quote") or None,
        }
        if not best["answer"]:
            self.doubt("the answer is empty", field)
        for call, answer in zip(backers, answers, strict=True):
            if answer.get("quote") and not self._holds(answer["quote"]):
                self.doubt(f"{call.step.role} quoted words that are not in the text", field)

    def settle_all(self, decided_by: str | None, *backers: Finished) -> None:
        for field in self.open_fields:
            self.settle(field, decided_by, *backers)

    def doubt(self, reason: str, field: AnswerField | None = None) -> None:
        """Send the item to review."""
        named = field and self.settings.has_named_fields
        self._doubts.append(f"{field.name}: {reason}" if field and named else reason)

    def failed(self, *calls: Finished) -> Verdict:
        return Verdict(
            "failed",
            error=failure_of(*calls),
            disagreed=self.disagreed,
            comparisons=self._comparisons,
        )

    def verdict(self) -> Verdict:
        fields = {field.name: self._settled[field.name] for field in self.settings.fields}
        settled = list(fields.values())
        confidences = [field["confidence"] for field in settled if field["confidence"] is not None]
        deciders = {field["decided_by"] for field in settled}
        verdict = Verdict(
            "needs_review" if self._doubts else "decided",
            decided_by=next(by for by in (None, "resolver", *deciders) if by in deciders),
            confidence=min(confidences, default=None),
            error="; ".join(self._doubts) or None,
            disagreed=self.disagreed,
            comparisons=self._comparisons,
        )
        return with_fields(verdict, self.settings, fields)

    def _holds(self, quote: str) -> bool:
        sources = (self.item.question, self.item.context, self.settings.instruction)
        return any(holds_quote(source, quote) for source in sources if source)
