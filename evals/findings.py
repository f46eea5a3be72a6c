"""The figures in docs/findings.md, from recorded answers.

python -m tiebreak.evals.findings --math FIRST SECOND THIRD --confidence FILE
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from tiebreak import compare
from tiebreak.evals import gate, stats
from tiebreak.evals.calibration import label_recording
from tiebreak.evals.recordings import Recording, read_recording
from tiebreak.evals.replay import Replayed, replay
from tiebreak.evals.search import cast, choose_on_halves, every_cast
from tiebreak.reports.table import table
from tiebreak.review.answers import Same
from tiebreak.review.calls import Step
from tiebreak.review.errors import TiebreakError
from tiebreak.review.settings import SOLVERS, AnswerField

TARGET_ERROR, ASSURANCE = 0.07, 0.9
COMPARISONS: dict[str, Same] = {
    "Tiebreak's comparison": compare.same,
    "plain string match": lambda a, b, _: bool(a) and a == b,
}


def majority_of_five(recording: Recording, seeds: range, same: Same) -> tuple[list[float], float]:
    """The usual yardstick, and no strategy of ours: each item's accuracy, and the output tokens."""
    field, right, tokens = AnswerField(), [], 0.0
    for item in recording.items.values():
        hits = 0
        for seed in seeds:
            votes = [recording.pick(item.id, seed, Step(role, "solve")) for role in SOLVERS]
            winner = max(votes, key=lambda a: sum(same(a.answer, b.answer, field) for b in votes))
            hits += same(winner.answer, item.reference or "", field)
            tokens += sum(vote.output_tokens for vote in votes)
        right.append(hits / len(seeds))
    return right, tokens / len(seeds)


def on_math(recordings: Sequence[Recording], seeds: range, splits: int) -> Iterator[str]:
    items = list(recordings[0].items.values())
    for name, same in COMPARISONS.items():
        casts = [replace(one, same=same) for one in every_cast(recordings)]
        results = replay(casts, items, seeds)
        yield from ("", f"Replayed, by {name}: {len(items)} problems, {len(seeds)} draws")
        yield from _setups(recordings, results, seeds, same)
        for margin in (stats.ONE_POINT, 0):
            yield from _cheapest(results, splits, margin)


def on_confidence(recording: Recording, splits: int) -> Iterator[str]:
    items, single = list(recording.items.values()), cast("single", recording)
    thresholds, whole, held_out = Counter[float | None](), [], []
    for seed in range(splits):
        answers = label_recording(single, items, seed)
        seen, unseen = gate.split(answers, 0.5, seed)
        thresholds[threshold := gate.fit(seen, TARGET_ERROR, ASSURANCE)] += 1
        whole.append(gate.measure(answers, threshold)["error"] or 0)
        held_out.append(gate.measure(unseen, threshold))
    yield from ("", f"Replayed gate for {recording.model}: {len(items)} questions, {splits} splits")
    yield f"Whole-file error within target: {np.mean(np.less_equal(whole, TARGET_ERROR)):.1%}"
    yield f"Thresholds: {thresholds.most_common()}"
    for key in ("coverage", "error", "error_without_gate", "calibration_error", "auroc"):
        if known := [part[key] for part in held_out if part[key] is not None]:
            yield f"Mean held-out {key}: {np.mean(known):.3f}"


def _setups(
    recordings: Sequence[Recording], results: list[Replayed], seeds: range, same: Same
) -> Iterator[str]:
    by_name = {result.score.name: result for result in results}
    alone = {one: by_name[cast("single", one).name] for one in recordings}
    strongest = max(recordings, key=lambda one: sum(alone[one].score.right))
    rows = []
    for one in recordings:
        casts = [cast("single", one), cast("self-relay", one), cast("vote", one)]
        casts += [cast("self-relay", one, one, strongest)] * (one is not strongest)
        played = {
            each.name: (by_name[each.name].score.right, by_name[each.name].output_tokens.sum())
            for each in casts
        }
        played[f"majority of five: {one.model}"] = majority_of_five(one, seeds, same)
        for name, (right, tokens) in played.items():
            ratios = [f"{tokens / alone[r].output_tokens.sum():.2f}" for r in (one, strongest)]
            gain = stats.paired(np.subtract(right, alone[strongest].score.right))
            against = "{:+.1%} ({:+.1%} to {:+.1%})".format(gain.difference, *gain.interval)
            rows.append([name, _accuracy(right), *ratios, against])
    header = ["set-up", "accuracy", "tokens", f"of {strongest.model}'s", "difference from it"]
    return table(header, rows)


def _cheapest(results: list[Replayed], splits: int, margin: float) -> Iterator[str]:
    choices = choose_on_halves(results, splits, margin=margin)
    differences = [choice.difference for choice in choices]
    yield from ("", f"Cheapest of {len(results)} within {margin:.0%}; median (5-95%) held out")
    yield f"  tokens {_spread([choice.token_ratio for choice in choices], '.2f')}"
    yield f"  accuracy {_spread([choice.accuracy for choice in choices], '.1%')}"
    yield f"  difference {_spread(differences, '+.1%')}"
    yield f"  within one point: {np.mean(np.greater_equal(differences, -stats.ONE_POINT)):.1%}"
    for name, times in Counter(choice.name for choice in choices).most_common(3):
        yield f"  chosen {times} times: {name}"


def _accuracy(right: Sequence[float]) -> str:
    return "{:.1%} ({:.1%} to {:.1%})".format(float(np.mean(right)), *stats.interval(right))


def _spread(values: ArrayLike, form: str) -> str:
    low, median, high = np.percentile(np.asarray(values, float), [5, 50, 95])
    return f"{median:{form}} ({low:{form}} to {high:{form}})"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Work out the figures in docs/findings.md.")
    parser.add_argument("--math", nargs="+", metavar="FILE", help="one recording for each model")
    parser.add_argument("--confidence", metavar="FILE", help="a recording with confidences")
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--splits", type=int, default=200)
    given = parser.parse_args(arguments)
    if not (given.math or given.confidence) or min(given.draws, given.splits) < 1:
        parser.error("give --math or --confidence, and at least one draw and one split")
    try:
        if given.math:
            recordings = [read_recording(path) for path in given.math]
            print(*on_math(recordings, range(given.draws), given.splits), sep="\n")
        if given.confidence:
            print(*on_confidence(read_recording(given.confidence), given.splits), sep="\n")
    except TiebreakError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
