"""What each set-up scored, and the report that sets them side by side."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from tiebreak.evals import stats
from tiebreak.evals.stats import rate
from tiebreak.review.settings import JobSettings, Mode
from tiebreak.review.verdicts import Verdict

Report = dict[str, Any]

MODE_NOTES = {
    "simulated": "Simulated: no model was called. These figures are made up, and say nothing "
    "about any model's accuracy or cost.",
    "replayed": "Replayed from recorded answers: no model was called. These figures describe the "
    "recordings, not a live model's accuracy.",
}


@dataclass(slots=True)
class Spend:
    """For one pass over the items. None is unknown."""

    calls: float
    input_tokens: float | None
    output_tokens: float | None
    cost_usd: float | None

    @property
    def tokens(self) -> float | None:
        return None if self.output_tokens is None else self.output_tokens + (self.input_tokens or 0)


@dataclass(slots=True)
class Score:
    name: str
    settings: JobSettings
    models: dict[str, str]
    spend: Spend
    job: str | None = None
    # For each item, whether it was right; over several draws, how often.
    right: list[float] = field(default_factory=list)
    events: Counter[str] = field(default_factory=Counter)
    stated: Counter[tuple[float, bool]] = field(default_factory=Counter)
    draws: int = 1

    def add(self, *endings: tuple[Verdict, Counter[str], int]) -> None:
        """The next item: each verdict that it ended in, its marks, and in how many draws."""
        for verdict, events, times in endings:
            self.events.update({event: count * times for event, count in events.items()})
            if verdict.confidence is not None:
                self.stated[verdict.confidence, bool(events["right"])] += times
        self.right.append(sum(events["right"] * times for _, events, times in endings) / self.draws)

    def count(self, event: str) -> float:
        """For one pass over the items."""
        return int(self.events[event]) if self.draws == 1 else self.events[event] / self.draws

    def rate(self, event: str, of: str) -> dict[str, Any]:
        return rate(self.count(event), self.count(of))


def compare(source: str, mode: Mode, scores: Sequence[Score], notes: Sequence[str]) -> Report:
    """The first score is the baseline."""
    rows = [_row(score, scores[0], len(scores) - 1) for score in scores]
    priced = all(row["cost_usd"] is not None for row in rows)
    counted = all(row["tokens"] is not None for row in rows)
    cost = "cost_usd" if priced else "tokens" if counted else "calls"
    for row in rows:
        row["on_frontier"] = not any(_beats(other, row, cost) for other in rows)
    if (others := len(rows) - 1) > 1:
        level = stats.SIGNIFICANCE / others
        notes = [*notes, f"With {others} comparisons, more than noise means p < {level:.2g}."]
    return {
        "source": source,
        "kind": scores[0].settings.kind,
        "mode": mode,
        "items": len(scores[0].right),
        "draws": scores[0].draws,
        "baseline": scores[0].name,
        "frontier_cost": cost,
        "strategies": rows,
        "findings": [
            in_words(f"{row['name']} against {rows[0]['name']}", row["difference"])
            for row in rows[1:]
        ],
        "notes": [*filter(None, [MODE_NOTES.get(mode)]), *notes],
    }


def in_words(subject: str, found: dict[str, Any]) -> str:
    points, needed = found["difference"] * 100, found["items_needed"]
    gap = f"{abs(points):.{1 if abs(points) >= 0.05 else 3}f} points"
    gap += " higher" if points > 0 else " lower"
    p = "p < 0.001" if found["p_value"] < 0.001 else f"p = {found['p_value']:.2g}"
    if found["significant"]:
        return f"{subject}: {gap}, which is more than noise ({p})."
    needed = -(-needed // (step := 10 ** max(0, len(str(needed)) - 2))) * step
    if not points:
        return (
            f"{subject}: no difference on these items. "
            f"About {needed:,} items would show a gap of one point."
        )
    return (
        f"{subject}: {gap}, which is within noise ({p}). "
        f"About {needed:,} items would settle a gap of this size."
    )


def _row(score: Score, baseline: Score, comparisons: int) -> dict[str, Any]:
    spend, base = score.spend, baseline.spend
    difference = None
    if score is not baseline:
        gains = np.subtract(score.right, baseline.right, dtype=float)
        difference = asdict(stats.paired(gains, comparisons=comparisons))
    stated = {key: count / score.draws for key, count in score.stated.items()}
    return {
        "name": score.name,
        "strategy": score.settings.strategy,
        "mode": score.settings.mode,
        "models": score.models,
        "job": score.job,
        "accuracy": float(np.mean(score.right)),
        "interval": stats.interval(score.right),
        "difference": difference,
        "failed": score.count("failed"),
        "needs_review": score.count("needs_review"),
        **asdict(spend),
        "tokens": spend.tokens,
        "token_ratio": _ratio(spend.tokens, base.tokens),
        "output_token_ratio": _ratio(spend.output_tokens, base.output_tokens),
        "cost_ratio": _ratio(spend.cost_usd, base.cost_usd),
        "disagreement_rate": score.rate("disagreed", "compared")["rate"],
        **(_solving(score) if score.settings.kind == "question" else {}),
        "reliability": stats.reliability(stated),
        "calibration_error": stats.calibration_error(stated),
    }


def _solving(score: Score) -> dict[str, Any]:
    settings, nothing = score.settings, rate(0, 0)
    resolves = "resolver" in settings.role_names
    names = [field.name for field in settings.fields] if settings.has_named_fields else []
    return {
        "agreed_but_wrong": score.rate("both_wrong", "agreed"),
        "resolver_right": score.rate("settled_right", "disputed") if resolves else nothing,
        "resolver_picked_right": score.rate("picked_right", "on_offer") if resolves else nothing,
        "fields": {name: score.rate(f"right {name}", f"marked {name}") for name in names},
    }


def _ratio(value: float | None, base: float | None) -> float | None:
    return value / base if value is not None and base else None


def _beats(one: dict[str, Any], other: dict[str, Any], cost: str) -> bool:
    gains = (one["accuracy"] - other["accuracy"], other[cost] - one[cost])
    return bool(min(gains) >= 0 and max(gains) > 0)
