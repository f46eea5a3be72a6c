"""Which recorded sample stands in for a call."""

import random
from typing import Any

from tiebreak.review.calls import Step
from tiebreak.review.settings import RELAY_ROLES, SOLVERS


def pick_sample(samples: list[dict[str, Any]], seed: int, item: str, step: Step) -> dict[str, Any]:
    """A different sample for each of an item's calls, until the recording runs out."""
    order = random.Random(f"{seed}:{item}").sample(range(len(samples)), len(samples))
    return samples[order[_slot(step) % len(samples)]]


def has_samples(metadata: dict[str, Any]) -> bool:
    samples = metadata.get("samples")
    return (
        isinstance(samples, list)
        and bool(samples)
        and all(isinstance(sample, dict) and "answer" in sample for sample in samples)
    )


def _slot(step: Step) -> int:
    if step.role in SOLVERS:
        return SOLVERS.index(step.role)
    if step.role in RELAY_ROLES:
        return (step.round - 1) * len(RELAY_ROLES) + RELAY_ROLES.index(step.role)
    return 2  # The resolver is the third call.
