"""Scoring audits against known errors."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np

from tiebreak.evals import stats
from tiebreak.evals.known_errors import Annotation, KnownError, annotation_of
from tiebreak.evals.matching import Finding, Match, Pair
from tiebreak.evals.running import StoppedError
from tiebreak.evals.scores import Report, Score, compare, in_words
from tiebreak.evals.stats import rate
from tiebreak.evals.stored import Ended
from tiebreak.review.verdicts import Verdict

# An item's place, and the place of one of its errors.
_Spot = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Audit:
    """One set-up's verdicts, in the same order of items as the others'."""

    score: Score
    ended: Sequence[Ended]

    def pairs(self) -> Iterator[Pair]:
        for ended in self.ended:
            findings = _confirmed(ended.verdict) + _dismissed(ended.verdict)
            for error in annotation_of(ended.item).errors:
                yield from (Pair(error, finding, ended.item.output or "") for finding in findings)


def compare_audits(
    source: str, audits: Sequence[Audit], match: Match, notes: Sequence[str]
) -> Report:
    known = [annotation_of(ended.item) for ended in audits[0].ended]
    errors = {(i, j): error for i, one in enumerate(known) for j, error in enumerate(one.errors)}
    ruled = [
        {spot: _caught(error, audit.ended[spot[0]], match) for spot, error in errors.items()}
        for audit in audits
    ]
    # Left out for every set-up, so that all are scored on the same errors.
    unjudged = {spot for spots in ruled for spot, caught in spots.items() if caught is None}
    errors = {spot: error for spot, error in errors.items() if spot not in unjudged}
    caught = [{spot for spot in errors if spots[spot]} for spots in ruled]
    totals = np.bincount([i for i, _ in errors], minlength=len(known))
    hits = [np.bincount([i for i, _ in spots], minlength=len(known)) for spots in caught]

    for audit, found in zip(audits, hits, strict=True):
        for ended, annotation, count, total in zip(audit.ended, known, found, totals, strict=True):
            if total or not annotation.errors:
                audit.score.add((ended.verdict, _mark(ended, annotation, count > 0, match), 1))
    if not audits[0].score.right:
        raise StoppedError("The judge answered nothing. `tiebreak retry` its jobs, listed above.")

    scores = [audit.score for audit in audits]
    report = compare(source, scores[0].settings.mode, scores, notes)
    for row, score, spots, found in zip(report["strategies"], scores, caught, hits, strict=True):
        row |= _details(score, errors, spots)
        row["caught"]["interval"] = stats.interval(found, totals) if errors else None
        row["caught"]["difference"] = None
        if errors and score is not scores[0]:
            gap = asdict(stats.paired(found - hits[0], totals, comparisons=len(scores) - 1))
            row["caught"]["difference"] = gap
            subject = f"Errors caught, {score.name} against {scores[0].name}"
            report["findings"].append(in_words(subject, gap))
    ids = [ended.item.id for ended in audits[0].ended]
    report["caught_by_one"] = [
        {"by": scores[a].name, "not_by": scores[b].name, "errors": _listed(only, ids, errors)}
        for pair in combinations(range(len(scores)), 2)
        for a, b in (pair, pair[::-1])
        for only in [caught[a] - caught[b]]
    ]
    report["unjudged_errors"] = len(unjudged)
    if unjudged:
        report["notes"].append(
            f"The judge failed on {len(unjudged):,} known errors, which are left out for every "
            "set-up. `tiebreak retry` its jobs, and score again."
        )
    return report


def _confirmed(verdict: Verdict) -> list[Finding]:
    issues = verdict.confirmed_issues
    return [Finding(i["dimension"], i["description"], tuple(i["quotes"])) for i in issues]


def _dismissed(verdict: Verdict) -> list[Finding]:
    flags = verdict.dismissed_flags
    return [Finding(f["dimension"], f["description"], (f["quote"],)) for f in flags]


def _caught(error: KnownError, ended: Ended, match: Match) -> bool | None:
    """In any dimension: what counts is that the reader was told."""
    output = ended.item.output or ""
    answers = [match(Pair(error, finding, output)) for finding in _confirmed(ended.verdict)]
    return True if any(answers) else None if None in answers else False


def _mark(ended: Ended, annotation: Annotation, caught_one: bool, match: Match) -> Counter[str]:
    verdict, output = ended.verdict, ended.item.output or ""
    events = Counter({verdict.status: 1, "compared": verdict.disagreed is not None})
    events["disagreed"] = bool(verdict.disagreed)
    if annotation.errors:
        events["right"] = bool(caught_one)
    elif not ended.item.problem:
        covered = [annotation.covers(finding.dimension) for finding in _confirmed(verdict)]
        judged = verdict.status != "failed"
        events.update(clean=judged, false_positive=any(covered), unchecked=covered.count(False))
        events["right"] = judged and not any(covered)
    for flag in _dismissed(verdict):
        real = [error for error in annotation.errors if match(Pair(error, flag, output))]
        events.update(dismissed=1, dismissed_real=bool(real))
    return events


def _details(score: Score, errors: dict[_Spot, KnownError], caught: set[_Spot]) -> dict[str, Any]:
    known = Counter(error.dimension for error in errors.values())
    found = Counter(errors[spot].dimension for spot in caught)
    return {
        "caught": rate(len(caught), len(errors)),
        "caught_by_dimension": {name: rate(found[name], known[name]) for name in sorted(known)},
        "false_positives": score.rate("false_positive", "clean"),
        "unchecked_issues": score.count("unchecked"),
        "dismissed_but_real": score.rate("dismissed_real", "dismissed"),
    }


def _listed(spots: set[_Spot], ids: list[str], errors: dict[_Spot, KnownError]) -> list[Any]:
    shown = {"dimension", "description"}
    return [{"item": ids[i], **errors[i, j].model_dump(include=shown)} for i, j in sorted(spots)]
