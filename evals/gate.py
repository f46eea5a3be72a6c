"""Choosing the confidence at which one solver's answer may stand, and checking the choice."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scipy.stats import binom

from tiebreak.evals import stats
from tiebreak.evals.stats import rate

# Testing starts where a few errors can be absorbed, since the first failure ends it.
_HEAD_START = 3


@dataclass(frozen=True, slots=True)
class Labelled:
    """What `solver_a` said about one item."""

    # None where no gate would let it through: no reply, an empty answer or no confidence.
    confidence: float | None
    right: bool
    # Whether self-relay ended right, where it ran.
    right_after: bool | None = None

    def passes(self, threshold: float | None) -> bool:
        if threshold is None or self.confidence is None:
            return False
        return self.confidence >= threshold


def fewest_to_certify(target: float, assurance: float) -> int:
    """How many answers, all of them right, it takes to bound the error."""
    return math.ceil(math.log(1 - assurance) / math.log(1 - target))


def fit(answers: Sequence[Labelled], target: float, assurance: float) -> float | None:
    """The lowest threshold that a fixed sequence of binomial tests certifies.

    The sequence runs down the distinct confidences and stops at the first failure, so the whole
    search has the error rate of one test. Where it starts depends on counts, never on labels.
    """
    accepted = Counter(a.confidence for a in answers if a.confidence is not None)
    wrong = Counter(a.confidence for a in answers if not a.right)
    fewest = fewest_to_certify(target, assurance)
    start = max(fewest, min(_HEAD_START * fewest, accepted.total() // 2))
    chosen, count, errors = None, 0, 0
    for confidence in sorted(accepted, reverse=True):
        count += accepted[confidence]
        errors += wrong[confidence]
        if count < start:
            continue
        if binom.cdf(errors, count, target) > 1 - assurance:
            break
        chosen = confidence
    return chosen


def split(
    answers: Sequence[Labelled], held_out: float, seed: int
) -> tuple[list[Labelled], list[Labelled]]:
    """A random part to fit on, and the rest."""
    shuffled = random.Random(seed).sample(answers, len(answers))
    cut = len(answers) - max(1, round(len(answers) * held_out))
    return shuffled[:cut], shuffled[cut:]


def measure(answers: Sequence[Labelled], threshold: float | None) -> dict[str, Any]:
    accepted = [a for a in answers if a.passes(threshold)]
    escalated = [a for a in answers if not a.passes(threshold)]
    stopped = [a for a in escalated if not a.right]
    needless = [a for a in escalated if a.right]
    errors = [not a.right for a in accepted]
    stated = Counter((a.confidence, a.right) for a in answers if a.confidence is not None)
    auroc, p_value = stats.auroc(stated) or (None, None)
    return {
        "items": len(answers),
        "coverage": len(accepted) / len(answers),
        "accepted": len(accepted),
        "error": sum(errors) / len(errors) if errors else None,
        "error_interval": stats.interval(errors) if errors else None,
        "error_without_gate": sum(not a.right for a in answers) / len(answers),
        "errors_escalated": rate(len(stopped), len(stopped) + sum(errors)),
        "recovered": _ended(stopped, right=True),
        "false_escalations": rate(len(needless), len(escalated)),
        "spoiled": _ended(needless, right=False),
        "calibration_error": stats.calibration_error(stated),
        "auroc": auroc,
        "auroc_p_value": p_value,
        "reliability": stats.reliability(stated),
    }


def _ended(answers: list[Labelled], *, right: bool) -> dict[str, Any]:
    known = [a.right_after for a in answers if a.right_after is not None]
    return rate(known.count(right), len(known))
