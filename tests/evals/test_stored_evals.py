"""Evals and calibration as real jobs, with scripted models."""

import json
from decimal import Decimal

import pytest
from pytest import approx

from support.replies import bill, finish, solved, subject
from tiebreak.evals.running import StoppedError
from tiebreak.review.errors import ConfirmationNeededError, InputError
from tiebreak.simulator import Action

A, B, RESOLVER = "claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-5"
ROLES = ["--model", A, "--role", f"solver_b={B}", "--role", f"resolver={RESOLVER}"]
REFUSED = Action(refusal="bio")


def questions(*names):
    return [{"id": name, "question": name, "reference": "1"} for name in names]


def by_model(**plays):
    """Each item's answers from solver_a, solver_b and the resolver. None is a refusal."""

    def script(asked):
        answer = plays[subject(asked)][(A, B, RESOLVER).index(asked.model)]
        return REFUSED if answer is None else solved(answer)

    return script


def counted(rate):
    return rate["count"], rate["of"]


def test_questions_are_scored_once_paid_for_and_never_paid_for_again(
    on_rig, provider, client, write
):
    plays = {
        "easy": ("1", "1.0"),
        "trap": ("2", "2"),
        "saved": ("2", "1", "1"),
        "spoilt": ("1", "2", "2"),
        "neither": ("2", "3", "1"),
        "refused": (None, None),
    }
    provider.script = by_model(**plays)
    path = write(questions(*plays))

    report = on_rig("eval", path, *ROLES, "--json")

    single, relay = report["strategies"]
    assert (single["accuracy"], relay["accuracy"]) == (2 / 6, 3 / 6)
    assert (relay["failed"], relay["needs_review"], relay["disagreement_rate"]) == (1, 1, 3 / 5)
    assert counted(relay["agreed_but_wrong"]) == (1, 2)
    assert counted(relay["resolver_right"]) == (2, 3)
    assert counted(relay["resolver_picked_right"]) == (1, 2)
    assert (relay["difference"]["p_value"], relay["difference"]["significant"]) == (1, False)
    assert single["cost_usd"] + relay["cost_usd"] == approx(float(bill(provider)))

    requests = len(provider.ledger)
    client.job(relay["job"]).decide("trap", answer="1")
    assert on_rig("eval", path, *ROLES, "--json") == report
    assert on_rig("eval", relay["job"], single["job"], "--json")["strategies"] == [single, relay]
    assert len(provider.ledger) == requests


def test_a_job_that_reused_replies_never_looks_cheap(on_rig, client, write):
    path = write(questions("reused"))
    finish(client, path, strategy="self-relay")
    free, _ = finish(client, path, strategy="self-relay", reuse=True)

    (given,) = on_rig("eval", free.id, "--json")["strategies"]
    _, fresh = on_rig("eval", path, "--json")["strategies"]

    assert (given["cost_usd"], given["tokens"]) == (None, None)
    assert fresh["job"] != free.id
    assert fresh["cost_usd"] > 0


def test_nothing_starts_on_a_missing_reference_or_an_unconfirmed_total(on_rig, client, write):
    before = [job.id for job in client.jobs()]
    with pytest.raises(InputError, match="item 'bare': it has no reference"):
        on_rig("eval", write([*questions("q"), {"id": "bare", "question": "bare"}]))

    path = write(questions(*map(str, range(900))))
    planned = on_rig("eval", path, "--dry-run", "--json")
    assert not any(row["needs_confirmation"] for row in planned["strategies"])
    with pytest.raises(ConfirmationNeededError):
        on_rig("eval", path)
    assert [job.id for job in client.jobs()] == before


def test_one_cap_bounds_every_setup_and_every_rerun(on_rig, provider, write):
    # A call costs a dollar, so the baseline takes $3 and self-relay would take $6.
    provider.script = lambda _: solved("1", output_tokens=1000)
    flags = [write(questions("a", "b", "c")), "--max-tokens", 1000, "--price", f"{B}=0,1000"]

    for _ in range(2):
        with pytest.raises(StoppedError, match="--max-cost"):
            on_rig("eval", *flags, "--max-cost", 7)
        assert 3 < len(provider.ledger) <= 7

    report = on_rig("eval", *flags, "--max-cost", 9, "--json")
    assert [Decimal(row["cost_usd"]) for row in report["strategies"]] == [3, 6]
    assert len(provider.ledger) == 9


def test_named_fields_are_scored_one_by_one(on_rig, provider, write):
    said = {"days": "30", "renews": "no"}
    provider.script = lambda _: solved(
        {name: {"answer": answer, "confidence": 0.9} for name, answer in said.items()}
    )
    references = [{"days": 30, "renews": False}, {"days": 30, "renews": True}, {"days": 60}]
    path = write([{"question": f"contract {n}", "reference": r} for n, r in enumerate(references)])

    report = on_rig("eval", path, "--field", "days:number", "--field", "renews:boolean", "--json")

    for row in report["strategies"]:
        assert row["accuracy"] == 1 / 3
        assert [counted(rate) for rate in row["fields"].values()] == [(2, 3), (1, 2)]


def test_one_offline_draw_is_what_the_workers_replay(on_rig, recording):
    path = recording("m", *[["1", "2", "1", "3", None, "2"]] * 8, confidence=0.7)
    flags = ["eval", path, "--strategy", "gated", "--strategy", "vote", "--seed", 5, "--json"]
    keys = ("accuracy", "calls", "output_tokens", "needs_review", "agreed_but_wrong", "models")

    stored, offline = on_rig(*flags, "--replay"), on_rig(*flags, "--draws", 1)

    assert stored["mode"] == "replayed"
    for ours, theirs in zip(stored["strategies"], offline["strategies"], strict=True):
        assert [ours[key] for key in keys] == [theirs[key] for key in keys]


def known(dimension, word):
    return {"dimension": dimension, "description": word, "keywords": [word]}


OUTPUTS = [
    {"id": "two", "errors": [known("accuracy", "apple"), known("logic", "pear")]},
    {"id": "dismissed", "errors": [known("accuracy", "plum")]},
    {"id": "faulted", "errors": []},
    {"id": "unchecked", "errors": [], "checked": ["logic"]},
    {"id": "clean", "errors": []},
]
PANEL_FLAGS = {"two": ["apple"], "dismissed": ["plum"], "faulted": ["fig"], "unchecked": ["fig"]}


def critics(asked):
    """The generalist finds only the pear; the accuracy critic flags PANEL_FLAGS."""
    if asked.task == "solve":
        blocks = [line for line in subject(asked).split("\n") if line and line[0] != "<"]
        return solved("yes" if blocks[0] == blocks[1] else "no")
    words = PANEL_FLAGS.get(subject(asked), [])
    if asked.task == "critique":
        if "You are the accuracy critic" not in asked.system:
            words = ["pear"] * ("You are the" not in asked.system and subject(asked) == "two")
        flag = {"quote": subject(asked), "severity": "high", "dimension": "logic"}
        flags = [{**flag, "description": word} for word in words]
        return Action(reply={"flags": flags, "score": 50, "confidence": 0.9})
    issue = {"description": words[0], "dimension": "accuracy", "severity": "high", "flags": ["F1"]}
    dismisses = subject(asked) == "dismissed"
    return Action(
        reply={
            "confirmed_issues": [issue] * (not dismisses),
            "dismissed_flags": [{"flag": "F1", "reason": "pedantic"}] * dismisses,
            "quality_score": 50,
            "confidence": 0.9,
        }
    )


def test_audits_are_scored_alike_by_keywords_and_by_a_judge(on_rig, provider, write):
    provider.script = critics
    path = write([{**row, "output": row["id"]} for row in OUTPUTS])

    report = on_rig("eval", path, "--json")

    single, panel = report["strategies"]
    assert (single["accuracy"], panel["accuracy"]) == (4 / 5, 3 / 5)
    assert [counted(rate) for rate in panel["caught_by_dimension"].values()] == [(1, 2), (0, 1)]
    assert (counted(panel["false_positives"]), panel["unchecked_issues"]) == ((1, 3), 1)
    assert counted(panel["dismissed_but_real"]) == (1, 1)
    only = {one["by"]: [e["description"] for e in one["errors"]] for one in report["caught_by_one"]}
    assert only == {"single-critic": ["pear"], "panel": ["apple"]}

    requests = len(provider.ledger)
    for _ in range(2):
        judged = on_rig("eval", path, "--matcher", "judge", "--json")
        assert judged["strategies"] == report["strategies"]
        assert len(provider.ledger) == requests + 5
    assert judged["judge"]["cost_usd"] > 0
    assert "Caught by panel and not by single-critic: 1" in on_rig("eval", path)


def test_an_error_that_the_judge_failed_on_is_not_a_miss(on_rig, provider, write):
    provider.script = lambda asked: REFUSED if "\npear\n</known" in asked.user else critics(asked)
    path = write([{**OUTPUTS[0], "output": "two"}])

    report = on_rig("eval", path, "--matcher", "judge", "--json")

    assert report["unjudged_errors"] == 1
    assert [counted(row["caught"]) for row in report["strategies"]] == [(0, 1), (1, 1)]


def unsure_and_wrong_on_odd_numbers(asked):
    """solver_a is; the others are always right and sure, so the verdicts hide it."""
    odd = asked.model == A and int(subject(asked)) % 2
    return solved("2", 0.4) if odd else solved("1", 0.9 if asked.model == A else 0.99)


def test_the_gate_is_fitted_to_the_first_solvers_own_answer(on_rig, provider, write):
    provider.script = unsure_and_wrong_on_odd_numbers
    path = write(questions(*map(str, range(40))))

    report = on_rig("calibrate", path, *ROLES, "--target-error", 0.3, "--json")

    held_out = report["held_out"]
    assert (report["threshold"], report["model"], held_out["auroc"]) == (0.9, A, 1)
    assert counted(held_out["recovered"]) == (20 - held_out["accepted"],) * 2


def test_a_gated_job_file_is_calibrated_whatever_threshold_it_has(on_rig, write, tmp_path):
    (config := tmp_path / "job.toml").write_text('strategy = "gated"\nthreshold = 0.8\n')
    path = write(questions(*map(str, range(40))))

    plan = on_rig("calibrate", path, "--config", config, "--dry-run", "--json")

    assert (plan["strategy"], plan["total"]) == ("self-relay", 40)


def test_only_randomly_sampled_decisions_calibrate_a_job(on_rig, provider, client):
    provider.script = unsure_and_wrong_on_odd_numbers
    job, _ = finish(client, list(map(str, range(14))), strategy="single", model=A)
    for item in ("1", "2"):
        job.decide(item, answer="1")
    with pytest.raises(InputError, match="no randomly sampled decisions"):
        on_rig("calibrate", job.id)
    for item in range(3, 15):
        job.decide(str(item), answer="1", sampled=True)

    report = on_rig("calibrate", job.id, "--json")

    assert (report["items"], report["labels"]) == (12, "sampled decisions")
    errors = [report[part]["error_without_gate"] for part in ("fit", "held_out")]
    assert sum(errors) / 2 == approx(0.5)
    assert "2 decisions" in json.dumps(report["notes"])
