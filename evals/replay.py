"""Playing set-ups on recorded answers, many times over, with the workers' own `decide`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from tiebreak import compare
from tiebreak.evals.grading import Key, check_references, mark
from tiebreak.evals.recordings import Recording, Sample
from tiebreak.evals.scores import Score, Spend
from tiebreak.evals.stats import Floats
from tiebreak.review.answers import Same
from tiebreak.review.calls import Finished, Step
from tiebreak.review.errors import InputError
from tiebreak.review.items import Item
from tiebreak.review.settings import PLAIN_FIELD, JobSettings
from tiebreak.review.strategies import decide
from tiebreak.review.verdicts import Verdict

# A recording, a role and a round, to that call's sample for each seed.
_Picks = Callable[[Recording, str, int], Callable[[int], Sample]]
_CALLS, _INPUT, _OUTPUT, _COST = range(4)


@dataclass(frozen=True, slots=True)
class Cast:
    """A set-up, with the recording that plays each of its roles."""

    name: str
    settings: JobSettings
    parts: Mapping[str, Recording]
    same: Same = compare.same


@dataclass(frozen=True, slots=True)
class Replayed:
    score: Score
    # Each item's mean over the draws.
    output_tokens: Floats


def replay(casts: Sequence[Cast], items: Sequence[Item], seeds: range) -> list[Replayed]:
    """Each draw is what a replayed job with that seed would do."""
    _check(casts, items)
    scores = [_blank_score(cast, len(seeds)) for cast in casts]
    spent = np.zeros((len(casts), len(items), 4))
    for position, item in enumerate(items):
        picks = _picks(item)
        for cast, score, meters in zip(casts, scores, spent[:, position], strict=True):
            key = None if item.problem else Key(cast.settings, item.reference, cast.same)
            endings = _endings(cast, item, [], seeds, picks, meters)
            score.add(*((verdict, mark(key, verdict), times) for verdict, times in endings))
    spent /= len(seeds)
    for cast, score, meters in zip(casts, scores, spent, strict=True):
        score.spend = _spend(cast.parts.values(), meters.sum(axis=0).tolist())
    return [Replayed(s, meters[:, _OUTPUT]) for s, meters in zip(scores, spent, strict=True)]


def play_once(cast: Cast, item: Item, seed: int) -> Verdict:
    ((verdict, _),) = _endings(cast, item, [], [seed], _picks(item), np.zeros(4))
    return verdict


def caveats(casts: Sequence[Cast]) -> list[str]:
    """Where a replay is not what the set-up would do live."""
    notes = []
    recordings = list(dict.fromkeys(part for cast in casts for part in cast.parts.values()))
    if any("resolver" in cast.parts for cast in casts):
        notes.append(
            "A blind sample stands in for the resolver. A live one reads both solvers' work, "
            "and may do better or worse."
        )
    for cast in casts:
        samples = (one for some in cast.parts[_first(cast)].samples.values() for one in some)
        if cast.settings.strategy == "relay":
            notes.append(f"{cast.name}: blind samples stand in for roles that read each other.")
        elif cast.settings.strategy == "gated" and all(s.confidence is None for s in samples):
            notes.append(f"{cast.name}: the recording has no confidences, so the gate stays shut.")
        elif short := _short_of_samples(cast):
            notes.append(
                f"{cast.name}: on {short:,} items one sample plays two roles, which overstates "
                "agreement. Record more samples."
            )
    if lacking := [recording.model for recording in recordings if not recording.has_output]:
        notes.append(f"{', '.join(lacking)}: no token counts were recorded.")
    return notes


def _endings(
    cast: Cast,
    item: Item,
    calls: list[Finished],
    seeds: Sequence[int],
    picks: _Picks,
    meters: Floats,
) -> Iterator[tuple[Verdict, int]]:
    """Each verdict and how many draws end in it. Draws with the same replies are played as one."""
    move = decide(cast.settings, item, calls, cast.same)
    if isinstance(move, Verdict):
        yield move, len(seeds)
        return
    columns = [list(map(picks(cast.parts[s.role], s.role, s.round), seeds)) for s in move]
    for samples in columns:
        meters += (
            len(samples),
            sum([sample.input_tokens for sample in samples]),
            sum([sample.output_tokens for sample in samples]),
            sum([sample.cost_usd for sample in samples]),
        )
    replies = zip(*([(s.answer, s.confidence) for s in column] for column in columns), strict=True)
    branches = defaultdict(list)
    for seed, given in zip(seeds, replies, strict=True):
        branches[given].append(seed)
    for given, branch in branches.items():
        finished = [
            Finished(step, {"answers": {PLAIN_FIELD: {"answer": answer, "confidence": stated}}})
            for step, (answer, stated) in zip(move, given, strict=True)
        ]
        yield from _endings(cast, item, calls + finished, branch, picks, meters)


def _picks(item: Item) -> _Picks:
    @cache
    def picks(recording: Recording, role: str, number: int) -> Callable[[int], Sample]:
        step = Step(role, "solve", number)
        return cache(lambda seed: recording.pick(item.id, seed, step))

    return picks


def _blank_score(cast: Cast, draws: int) -> Score:
    models = {role: recording.model for role, recording in cast.parts.items()}
    return Score(cast.name, cast.settings, models, Spend(0, 0, 0, 0), draws=draws)


def _spend(parts: Iterable[Recording], totals: list[float]) -> Spend:
    recordings = set(parts)
    return Spend(
        totals[_CALLS],
        totals[_INPUT] if all(recording.has_input for recording in recordings) else None,
        totals[_OUTPUT] if all(recording.has_output for recording in recordings) else None,
        totals[_COST] if all(recording.is_priced for recording in recordings) else None,
    )


def _first(cast: Cast) -> str:
    return cast.settings.role_names[0]


def _short_of_samples(cast: Cast) -> int:
    short = 0
    for item in cast.parts[_first(cast)].samples:
        parts = [(role, part) for role, part in cast.parts.items() if item in part.samples]
        used = Counter(id(part.pick(item, 0, Step(role, "solve"))) for role, part in parts)
        short += len(used) < len(parts)
    return short


def _check(casts: Sequence[Cast], items: Sequence[Item]) -> None:
    for settings in {cast.settings.fields: cast.settings for cast in casts}.values():
        check_references(items, settings)
    for recording in {part for cast in casts for part in cast.parts.values()}:
        for item in items:
            if item.problem:
                continue
            if item.id not in recording.samples:
                raise InputError(
                    f"The recording of {recording.model} lacks item {item.id!r}. "
                    "Recordings are joined by id, so each needs every item."
                )
            if recording.items[item.id].question != item.question:
                raise InputError(
                    f"Item {item.id!r} is a different question in the recording of "
                    f"{recording.model}. Recordings are joined by id, so the ids must match."
                )
