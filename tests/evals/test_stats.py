from dataclasses import asdict

import numpy as np
import pytest
from pytest import approx

from tiebreak.evals import stats
from tiebreak.evals.scores import in_words


def gains(won, lost, items):
    return [1] * won + [-1] * lost + [0] * (items - won - lost)


def test_right_or_wrong_items_get_wilsons_interval():
    assert stats.interval([1] * 8 + [0] * 2) == approx((0.4902, 0.9433), abs=1e-4)
    assert stats.interval([1] * 15) == approx((0.7961, 1), abs=1e-4)


def test_many_errors_in_one_item_count_as_one_piece_of_evidence():
    low, high = stats.interval([10] * 8 + [0] * 2, [10] * 10)
    assert (low, high) == approx((0.4902, 0.9433), abs=1e-3)


def test_an_interval_over_draws_covers_the_truth_about_95_times_in_100():
    draw, truth = np.random.default_rng(0), 0.9
    found = [stats.interval(draw.beta(0.9, 0.1, 100)) for _ in range(300)]
    assert 0.92 <= np.mean([low <= truth <= high for low, high in found]) <= 0.995


def test_five_more_in_two_hundred_is_within_noise():
    found = stats.paired(gains(12, 7, 200))

    assert (found.difference, found.significant) == (0.025, False)
    assert found.p_value == approx(0.3593, abs=1e-4)
    # (1.96 √0.095 + 0.8416 √(0.095 - 0.025²))² / 0.025²
    assert found.items_needed == 1191
    assert in_words("b against a", asdict(found)) == (
        "b against a: 2.5 points higher, which is within noise (p = 0.36). "
        "About 1,200 items would settle a gap of this size."
    )


def test_six_wins_and_no_losses_are_real_unless_several_setups_were_tried():
    assert stats.paired(gains(6, 0, 50)).p_value == 2 / 64
    assert stats.paired(gains(6, 0, 50)).significant
    assert not stats.paired(gains(6, 0, 50), comparisons=2).significant


@pytest.mark.parametrize("changes", [gains(11, 3, 262), gains(5, 0, 5), gains(0, 0, 12), [1]])
def test_a_difference_within_noise_has_zero_in_its_interval_and_asks_for_more_items(changes):
    found = stats.paired(changes)
    assert not found.significant
    assert found.interval[0] <= 0 < found.interval[1]
    assert found.items_needed > len(changes)


def test_a_few_unequal_changes_get_an_exact_test_and_many_a_t_test():
    few = stats.paired([0.5, 0.25, 1, 0.75, 0, 0])
    many = stats.paired([0.1, 0.3] * 10)
    assert (few.test, few.p_value) == ("exact sign-flip", approx(2 / 16))
    assert (many.test, many.interval) == ("paired t", approx((0.152, 0.248), abs=1e-3))


def test_auroc_counts_a_tie_as_half():
    stated = {(0.9, True): 2, (0.9, False): 1, (0.6, True): 1, (0.5, False): 1}
    assert stats.auroc(stated)[0] == approx((2 * 0.5 + 3) / 6)
    assert stats.auroc({(0.9, True): 5}) is None


def test_calibration_error_weighs_each_tenth_by_its_answers():
    stated = {(1.0, True): 3, (1.0, False): 3, (0.7, True): 2}
    assert stats.calibration_error(stated) == approx((6 * 0.5 + 2 * 0.3) / 8)
