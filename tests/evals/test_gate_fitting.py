import random

import pytest
from pytest import approx

from tiebreak.evals import gate
from tiebreak.evals.gate import Labelled
from tiebreak.review.errors import InputError


def at(confidence, right, wrong=0):
    return [Labelled(confidence, True)] * right + [Labelled(confidence, False)] * wrong


def test_thirty_two_right_answers_certify_seven_percent_and_thirty_one_do_not():
    assert gate.fit(at(0.9, 32), 0.07, 0.9) == 0.9
    assert gate.fit(at(0.9, 31), 0.07, 0.9) is None


def test_answers_with_one_confidence_stand_or_fall_together():
    assert gate.fit(at(0.9, 150, 30), 0.07, 0.9) is None


def test_the_search_stops_at_its_first_failure_though_a_lower_threshold_would_pass():
    answers = at(0.9, 100) + at(0.8, 0, 20) + at(0.7, 2000)
    assert gate.fit(answers, 0.07, 0.9) == 0.9


def test_a_few_very_sure_answers_do_not_end_the_search():
    assert gate.fit(at(1.0, 2, 1) + at(0.9, 200), 0.07, 0.9) == 0.9


def test_the_bound_fails_no_more_often_than_the_assurance_allows():
    # Every threshold is truly just over the target, so each one chosen is a failure.
    draw, levels = random.Random(0), [n / 20 for n in range(10, 21)]
    chosen = [
        gate.fit(
            [Labelled(draw.choice(levels), draw.random() > 0.071) for _ in range(300)], 0.07, 0.9
        )
        for _ in range(400)
    ]
    assert 0 < sum(threshold is not None for threshold in chosen) <= 40


def test_the_report_counts_what_the_gate_let_through_and_what_escalation_did():
    answers = [
        *at(0.9, 5, 1),
        Labelled(0.5, False, right_after=True),
        Labelled(0.5, False, right_after=False),
        Labelled(0.5, True, right_after=False),
        Labelled(None, False),
    ]
    found = gate.measure(answers, 0.9)

    assert (found["coverage"], found["error"]) == (0.6, approx(1 / 6))
    counts = {key: (v["count"], v["of"]) for key, v in found.items() if isinstance(v, dict)}
    assert counts == {
        "errors_escalated": (3, 4),
        "recovered": (1, 2),
        "false_escalations": (1, 4),
        "spoiled": (1, 1),
    }
    assert gate.measure(answers, None)["coverage"] == 0


@pytest.fixture
def calibrate(command, write):
    def calibrate(answers, *flags):
        rows = [
            {"question": "q", "reference": "1", "samples": [sample]}
            for a in answers
            for sample in [{"answer": "1" if a.right else "2", "confidence": a.confidence}]
        ]
        return command("calibrate", write(rows), "--replay", "--json", *flags)

    return calibrate


def test_a_recording_is_fitted_on_one_half_and_reported_on_the_other(calibrate):
    report = calibrate(at(0.95, 200) + at(0.6, 50, 50))

    assert (report["threshold"], report["mode"]) == (0.95, "replayed")
    assert (report["fit"]["items"], report["held_out"]["items"]) == (150, 150)
    assert report["fit"]["accepted"] + report["held_out"]["accepted"] == 200
    assert "--strategy gated --threshold 0.95" in report["findings"][0]
    assert len(report["findings"]) == 1


@pytest.mark.parametrize(
    ("answers", "said"),
    [
        (at(0.9, 140, 60), "Confidence carries no signal"),
        (at(0.9, 140, 60), "No threshold meets 5% error with 90% assurance"),
        (at(0.9, 40), "It takes 45 answers"),
        (at(None, 200), "No answer states a confidence"),
    ],
)
def test_a_gate_that_cannot_work_is_explained(calibrate, answers, said):
    report = calibrate(answers)
    assert report["threshold"] is None
    assert said in " ".join(report["findings"])


def test_a_target_given_as_a_percentage_is_refused(calibrate):
    with pytest.raises(InputError, match="less than 1"):
        calibrate(at(0.9, 40), "--target-error", "7")
