"""Reading a stored job for scoring: what its models said, whatever people decided since."""

from dataclasses import dataclass
from typing import Self

from tiebreak.client import Job, Trail
from tiebreak.evals.grading import Key, mark
from tiebreak.evals.scores import Score, Spend
from tiebreak.review.items import Item
from tiebreak.review.verdicts import Verdict


@dataclass(frozen=True, slots=True)
class Ended:
    item: Item
    verdict: Verdict

    @classmethod
    def of(cls, trail: Trail) -> Self:
        row = trail.row
        by_models = [past.verdict for past in trail.history if past.verdict.decided_by != "human"]
        verdict = by_models[-1] if by_models else Verdict("failed")
        # Only a row that could not be read fails without a call.
        unread = verdict.error if verdict.status == "failed" and not trail.calls else None
        item = Item(
            row.item,
            output=row.output,
            reference=row.reference,
            metadata=row.metadata,
            problem=unread,
        )
        return cls(item, verdict)


class StoredRun:
    def __init__(self, name: str, job: Job) -> None:
        self.name = name
        self.job = job
        self.summary = job.status()
        self.ended = sorted(map(Ended.of, job.trails()), key=lambda ended: ended.item.id)

    @property
    def items(self) -> list[Item]:
        return [ended.item for ended in self.ended]

    @property
    def notes(self) -> list[str]:
        summary, notes = self.summary, []
        if summary.reused:
            notes.append(
                f"{self.name} took {summary.reused:,} replies from earlier jobs, so its tokens "
                "and cost are not shown."
            )
        if failed := sum(ended.verdict.status == "failed" for ended in self.ended):
            notes.append(
                f"{self.name}: {failed:,} failed, which counts as wrong. "
                f"`tiebreak retry {self.job.id}` runs failed calls again."
            )
        return notes

    def blank_score(self) -> Score:
        summary, settings = self.summary, self.job.settings
        cost = None if summary.cost_usd is None else float(summary.cost_usd)
        spend = Spend(summary.calls, summary.input_tokens, summary.output_tokens, cost)
        if summary.reused:
            spend = Spend(summary.calls + summary.reused, None, None, None)
        models = {role: settings.model_for(role) for role in settings.role_names}
        return Score(self.name, settings, models, spend, job=self.job.id)

    def score_questions(self) -> Score:
        score = self.blank_score()
        for ended in self.ended:
            key = None if ended.item.problem else Key(score.settings, ended.item.reference)
            score.add((ended.verdict, mark(key, ended.verdict), 1))
        return score
