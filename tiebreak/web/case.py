"""An item's trail, arranged for the person who reviews it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tiebreak.models.trails import CallTrail, Trail
from tiebreak.review.settings import NOT_STATED, AnswerField, JobSettings
from tiebreak.review.verdicts import Flag, Verdict
from tiebreak.web.highlights import Quote


@dataclass(frozen=True, slots=True)
class Candidate:
    answer: str
    roles: list[str]


class Point:
    """One answer field of a question: what each call said, and what stands."""

    def __init__(self, field: AnswerField, case: "Case") -> None:
        self.field = field
        self._case = case
        self.answer = self._answer_in(case.verdict)

    def given_by(self, call: CallTrail) -> dict[str, Any] | None:
        given: dict[str, Any] | None = (call.reply or {}).get("answers", {}).get(self.field.name)
        return given

    @cached_property
    def candidates(self) -> list[Candidate]:
        """The field's choices if it has any, or else each different answer that was given."""
        candidates = [Candidate(choice, []) for choice in self.choices]
        for call in self._case.trail.calls:
            if answer := (self.given_by(call) or {}).get("answer"):
                known = next((c for c in candidates if self._same(c.answer, answer)), None)
                if not known:
                    candidates.append(known := Candidate(answer, []))
                if call.role not in known.roles:
                    known.roles.append(call.role)
        return candidates

    @property
    def is_disputed(self) -> bool:
        return sum(bool(candidate.roles) for candidate in self.candidates) > 1

    def upholds(self, call: CallTrail) -> bool:
        """Whether a dispute was settled, by the models, in this solver's favour."""
        verdict, given = self._case.models_verdict, self.given_by(call)
        if not (given and call.task == "solve" and verdict.disagreed):
            return False
        return verdict.status == "decided" and self._same(given["answer"], self._answer_in(verdict))

    @property
    def choices(self) -> tuple[str, ...]:
        if self.field.type in ("list", "set"):
            return ()
        choices = ("yes", "no") if self.field.type == "boolean" else self.field.choices
        if choices and self._case.settings.has_named_fields:
            return tuple(dict.fromkeys((*choices, NOT_STATED)))
        return choices

    def _same(self, first: str | None, second: str | None) -> bool:
        """As the engine compared them. Nothing is compared anew."""
        return first == second or any(
            made["same"] and made["field"] == self.field.name
            for made in self._case.models_verdict.comparisons
            if set(made["answers"]) == {first, second}
        )

    def _answer_in(self, verdict: Verdict) -> str | None:
        field = verdict.fields.get(self.field.name)
        return field["answer"] if field else verdict.answer


class Case:
    def __init__(self, settings: JobSettings, trail: Trail) -> None:
        self.settings = settings
        self.trail = trail
        verdicts = [Verdict("failed"), *(past.verdict for past in trail.history)]
        self.verdict = verdicts[-1]
        # The evidence on the page stays the models' own, whatever a person has decided since.
        self.models_verdict = [v for v in verdicts if v.decided_by != "human"][-1]
        self.opinions = [call for call in trail.calls if call.task == "solve"]
        self.resolver = next((call for call in trail.calls if call.task == "resolve"), None)
        self.points = [Point(field, self) for field in settings.fields]

    @property
    def flags(self) -> list[Flag]:
        return [flag for report in self.models_verdict.critics for flag in report["flags"]]

    def fate(self, flag: Flag) -> str:
        if any(flag["id"] in issue["flags"] for issue in self.models_verdict.confirmed_issues):
            return "confirmed"
        dismissed = (other["id"] for other in self.models_verdict.dismissed_flags)
        return "dismissed" if flag["id"] in dismissed else "open"

    @property
    def quotes(self) -> list[Quote]:
        """Critics' quotes from an output, or the passages that support a question's answers."""
        if self.settings.kind == "output":
            return [Quote(flag["quote"], self.fate(flag), flag["id"]) for flag in self.flags]
        named = self.settings.has_named_fields
        quotes = (
            Quote(given["quote"], "support", point.field.name if named else "")
            for point in self.points
            for call in self.trail.calls
            if (given := point.given_by(call)) and given.get("quote")
        )
        return list(dict.fromkeys(quotes))
