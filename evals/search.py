"""The cheapest set-up that keeps up with the best single model, chosen and scored on halves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import numpy as np

from tiebreak.evals.recordings import Recording
from tiebreak.evals.replay import Cast, Replayed
from tiebreak.evals.stats import ONE_POINT
from tiebreak.review.settings import JobSettings, Strategy


@dataclass(frozen=True, slots=True)
class Choice:
    """One split's choice, scored on the problems that it was not chosen on."""

    name: str
    token_ratio: float
    accuracy: float
    # Against the strongest single model, on the same problems.
    difference: float


def cast(strategy: Strategy, *parts: Recording) -> Cast:
    """The recordings play the strategy's roles in order, and the last plays all that remain."""
    settings = JobSettings(strategy=strategy, mode="replayed")
    roles = settings.role_names
    players = [*parts, *parts[-1:] * (len(roles) - len(parts))]
    shown = players if len(set(players)) > 1 else players[:1]
    name = f"{strategy}: {', '.join(player.model for player in shown)}"
    return Cast(name, settings, dict(zip(roles, players, strict=True)))


def every_cast(recordings: Sequence[Recording]) -> Iterator[Cast]:
    """Each way to fill the roles of single, self-relay and vote, the first two being alike."""
    for recording in recordings:
        yield cast("single", recording)
    for pair in combinations_with_replacement(recordings, 2):
        for resolver in recordings:
            yield cast("self-relay", *pair, resolver)
        for later in product(recordings, repeat=3):
            yield cast("vote", *pair, *later)


def choose_on_halves(
    results: Sequence[Replayed], splits: int, *, margin: float = ONE_POINT
) -> list[Choice]:
    right = np.array([result.score.right for result in results])
    tokens = np.array([result.output_tokens for result in results])
    alone = np.array([result.score.settings.strategy == "single" for result in results])
    strongest = np.where(alone, right.mean(axis=1), -1).argmax()
    choices = []
    for seed in range(splits):
        seen, unseen = np.array_split(np.random.default_rng(seed).permutation(right.shape[1]), 2)
        accuracy = right[:, seen].mean(axis=1)
        close = accuracy >= accuracy[strongest] - margin
        best = int(np.where(close, tokens[:, seen].sum(axis=1), np.inf).argmin())
        choices.append(
            Choice(
                results[best].score.name,
                token_ratio=tokens[best, unseen].sum() / tokens[strongest, unseen].sum(),
                accuracy=right[best, unseen].mean(),
                difference=right[best, unseen].mean() - right[strongest, unseen].mean(),
            )
        )
    return choices
