"""Intervals and tests. The unit is always the item, however many draws or errors it holds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

Floats = NDArray[np.float64]
Interval = tuple[float, float]
# How many answers stated each confidence and were right, or wrong.
Stated = Mapping[tuple[float, bool], float]

SIGNIFICANCE = 0.05
POWER = 0.8
ONE_POINT = 0.01
_MOST_FOR_AN_EXACT_TEST = 13
_BINS = 10


@dataclass(frozen=True, slots=True)
class Difference:
    difference: float
    interval: Interval
    p_value: float
    test: str
    significant: bool
    # For a difference within noise: enough to show it, or to show one point where it is zero.
    items_needed: int | None


def rate(count: float, of: float) -> dict[str, Any]:
    return {"count": count, "of": of, "rate": count / of if of else None}


def interval(hits: ArrayLike, totals: ArrayLike = 1) -> Interval:
    """A 95% interval for the share of hits, given each item's hits and chances."""
    shares = _per_item(hits, totals)
    if np.isin(shares, (0, 1)).all():
        low, high = stats.binomtest(int(shares.sum()), len(shares)).proportion_ci(method="wilson")
    else:
        # Agresti and Coull's two hits and two misses keep it honest near 0 and 1.
        low, high = stats.ttest_1samp(np.r_[shares, 0, 0, 1, 1], 0).confidence_interval()
    mean = float(shares.mean())
    return max(0.0, min(float(low), mean)), min(1.0, max(float(high), mean))


def paired(gains: ArrayLike, totals: ArrayLike = 1, *, comparisons: int = 1) -> Difference:
    """`gains` is each item's hits less the baseline's. Several comparisons share the 5%."""
    shares = _per_item(gains, totals)
    changes = np.asarray(gains, dtype=float).round(12)
    changes = changes[changes != 0]
    level = SIGNIFICANCE / comparisons

    if len(set(abs(changes))) <= 1:
        test = "exact McNemar"
        p = stats.binomtest(int((changes > 0).sum()), len(changes)).pvalue if len(changes) else 1
    elif len(changes) <= _MOST_FOR_AN_EXACT_TEST:
        test = "exact sign-flip"
        p = stats.permutation_test((changes,), np.sum, permutation_type="samples").pvalue
    else:
        test, p = "paired t", stats.ttest_1samp(shares, 0).pvalue
    # With few changes, Bonett and Price's one more each way keeps the interval from collapsing.
    padded = shares if test == "paired t" else np.r_[shares, -1, 1]
    low, high = stats.ttest_1samp(padded, 0).confidence_interval()
    if not (significant := bool(p < level)):
        low, high = min(low, 0), max(high, 0)  # The interval claims no more than the test does.
    return Difference(
        difference=round(float(shares.mean()), 12),
        interval=(max(-1.0, float(low)), min(1.0, float(high))),
        p_value=float(p),
        test=test,
        significant=significant,
        items_needed=None if significant else _items_needed(shares, level),
    )


def auroc(stated: Stated) -> tuple[float, float] | None:
    """The chance that a right answer is surer than a wrong one, and its one-sided p-value."""
    right, wrong = (
        [c for (c, mark), count in stated.items() if mark == wanted for _ in range(int(count))]
        for wanted in (True, False)
    )
    if not (right and wrong):
        return None
    result = stats.mannwhitneyu(right, wrong, alternative="greater")
    return float(result.statistic) / (len(right) * len(wrong)), float(result.pvalue)


def reliability(stated: Stated) -> list[dict[str, float]]:
    """The mean confidence and the accuracy in each tenth of confidence that has answers."""
    sums = np.zeros((_BINS, 3))
    for (confidence, right), count in stated.items():
        sums[min(_BINS - 1, int(confidence * _BINS))] += (count, count * confidence, count * right)
    return [
        {"answers": count, "confidence": confidence / count, "accuracy": right / count}
        for count, confidence, right in sums.tolist()
        if count
    ]


def calibration_error(stated: Stated) -> float | None:
    if not (bins := reliability(stated)):
        return None
    gaps = [abs(one["confidence"] - one["accuracy"]) for one in bins]
    return float(np.average(gaps, weights=[one["answers"] for one in bins]))


def _per_item(hits: ArrayLike, totals: ArrayLike) -> Floats:
    """One value an item, with the mean and the clustered variance of sum(hits) / sum(totals)."""
    found, chances = np.broadcast_arrays(np.asarray(hits, float), np.asarray(totals, float))
    found, chances = found[chances > 0], chances[chances > 0]
    if (chances == 1).all():
        return found
    share = found.sum() / chances.sum()
    values: Floats = share + (found - share * chances) / chances.mean()
    return values


def _items_needed(shares: Floats, level: float) -> int:
    """Connor's sample size for a paired test."""
    gap = abs(round(float(shares.mean()), 12))
    spread = float(np.mean(shares**2))
    if not gap:
        gap, spread = ONE_POINT, max(spread, ONE_POINT)
    z_level, z_power = stats.norm.isf(level / 2), stats.norm.ppf(POWER)
    needed = (z_level * math.sqrt(spread) + z_power * math.sqrt(max(0, spread - gap**2))) / gap
    # An exact test needs this many changes even when they all go one way.
    fewest = math.ceil(math.log2(2 / level)) / max(float(np.mean(shares != 0)), gap)
    return max(math.ceil(needed**2), math.ceil(fewest), len(shares) + 1)
