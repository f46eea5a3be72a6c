"""Every strategy on real workers: how many calls it makes, and what each role may see."""

import json

from support.replies import (
    bill,
    critique,
    finish,
    in_turn,
    items,
    numbered,
    requests_by_item,
    ruling,
    solved,
    subject,
)
from tiebreak.simulator import Action

REFUSED = Action(refusal="general_harms")


def outcome(row):
    return row.status, row.decided_by, row.answer


def test_self_relay_pays_for_a_resolver_only_on_disagreement(client, provider):
    provider.script = in_turn(
        agree=[solved("1,000", 0.6), solved("1000", 0.8)],
        differ=[solved("5"), solved("-5"), solved("-5", 0.7)],
        neither=[solved("1"), solved("2"), solved("3")],
        alone=[REFUSED, solved("4")],
        refused=[REFUSED],
        unresolved=[solved("1"), solved("2"), REFUSED],
    )
    job, rows = finish(
        client, items("agree", "differ", "neither", "alone", "refused", "unresolved")
    )

    assert {name: outcome(row) for name, row in rows.items()} == {
        "agree": ("decided", "agreement", "1000"),
        "differ": ("decided", "resolver", "-5"),
        "neither": ("needs_review", "resolver", "3"),
        "alone": ("needs_review", None, "4"),
        "refused": ("failed", None, None),
        "unresolved": ("failed", None, None),
    }
    assert [requests_by_item(provider)[name] for name in rows] == [2, 3, 3, 2, 2, 3]
    assert job.status().disagreement_rate == 0.75


def test_stored_tokens_and_cost_equal_the_providers_own_count(client, provider):
    job, rows = finish(client, numbered(60), instruction="A long shared rule. " * 200)

    summary = job.status()
    assert summary.calls == len(provider.ledger) == 120 + round(60 * summary.disagreement_rate)
    assert summary.input_tokens == sum(entry.usage.total_input for entry in provider.ledger)
    assert summary.output_tokens == sum(entry.usage.total_output for entry in provider.ledger)
    assert summary.cost_usd == bill(provider) == sum(row.cost_usd for row in rows.values())
    assert any(entry.usage.cache_read_tokens for entry in provider.ledger)


def test_solvers_are_blind_and_the_resolver_reads_both_unnamed(client, provider):
    provider.script = in_turn(q=[solved("1", note="ALPHA"), solved("2", note="BETA"), solved("2")])
    item = {"id": "secret-id", "question": "q", "reference": "GOLD", "owner": "PRIVATE"}
    finish(client, [item])

    first, second, resolver = provider.ledger
    assert (first.system, first.user) == (second.system, second.user)
    assert "ALPHA" in resolver.user and "BETA" in resolver.user
    assert "solver_" not in resolver.user and "confidence" not in resolver.user
    sent = json.dumps([entry.body for entry in provider.ledger])
    assert not any(word in sent for word in ("GOLD", "PRIVATE", "secret-id"))


def test_the_gate_lets_a_confident_solver_stand_and_reuses_an_unsure_one(client, provider):
    provider.script = in_turn(
        sure=[solved("1", 0.75)],
        unsure=[solved("1", 0.74), solved("1")],
        differ=[solved("1", 0.1), solved("2"), solved("2")],
    )
    _, rows = finish(client, items("sure", "unsure", "differ"), strategy="gated")

    assert [row.decided_by for row in rows.values()] == ["gate", "agreement", "resolver"]
    assert requests_by_item(provider) == {"sure": 1, "unsure": 2, "differ": 3}


def test_a_vote_adds_one_blind_solver_at_a_time(client, provider):
    provider.script = in_turn(
        two=[solved("1")],
        four=[solved(answer) for answer in "1232"],
        never=[solved(answer, 0.9 if answer == "3" else 0.5) for answer in "12345"],
    )
    _, rows = finish(client, items("two", "four", "never"), strategy="vote")

    assert outcome(rows["four"]) == ("decided", "agreement", "2")
    assert outcome(rows["never"]) == ("needs_review", None, "3")
    assert requests_by_item(provider) == {"two": 2, "four": 4, "never": 5}
    assert len({(entry.system, entry.user) for entry in provider.ledger}) == 3


def test_a_relay_passes_on_mental_models_or_thinking_as_plain_text(client, provider):
    plays = [solved(f"ANSWER{n}", note=f"NOTE{n}", thinking=f"THOUGHT{n}") for n in range(6)]
    for share, shown, hidden in (
        ("mental-model", "NOTE", "THOUGHT"),
        ("thinking", "THOUGHT", "NOTE"),
    ):
        provider.ledger.clear()
        provider.script = in_turn(q=plays)
        _, rows = finish(client, items("q"), strategy="relay", share=share)

        assert outcome(rows["q"]) == ("decided", "relay", "ANSWER5")
        assert [entry.user.count(shown) for entry in provider.ledger] == [0, 1, 2, 3, 4, 5]
        last = json.dumps(provider.ledger[-1].body["messages"])
        assert hidden not in last and "ANSWER" not in last and "signature" not in last


def test_a_single_solver_is_one_call_and_unsure_verdicts_can_go_to_review(client, provider):
    provider.script = in_turn(sure=[solved("1", 0.8)], unsure=[solved("1", 0.5)])
    _, rows = finish(client, items("sure", "unsure"), strategy="single", review_below=0.8)

    assert outcome(rows["sure"]) == ("decided", "single", "1")
    assert outcome(rows["unsure"]) == ("needs_review", "single", "1")
    assert len(provider.ledger) == 2


def test_named_fields_are_compared_apart_and_only_the_disputed_are_resolved(client, provider):
    def answers(law, cap, quote="of Ohio"):
        return solved(
            {
                "law": {"answer": law, "confidence": 0.9, "quote": quote},
                "cap": {"answer": cap, "confidence": 0.6},
            }
        )

    provider.script = in_turn(
        **{
            "the law of Ohio": [
                answers("Ohio", "$5"),
                answers("ohio", "Not stated"),
                answers("", "$5"),
            ],
            "no such words": [answers("Ohio", "not stated")],
        }
    )
    fields = [{"name": "law", "quote": True}, {"name": "cap", "type": "number"}]
    job, rows = finish(client, items("the law of Ohio", "no such words"), fields=fields)

    row = rows["the law of Ohio"]
    assert (row.status, row.confidence) == ("decided", 0.6)
    assert [field["decided_by"] for field in map(row.fields.get, ("law", "cap"))] == [
        "agreement",
        "resolver",
    ]
    (resolver,) = [entry for entry in provider.ledger if entry.task == "resolve"]
    assert list(resolver.schema["$defs"]["Answers"]["properties"]) == ["cap"]
    assert rows["no such words"].status == "needs_review"
    assert "quoted words that are not in the text" in rows["no such words"].error
    assert [r.item for r in job.verdicts(field="cap", answer="NOT STATED")] == ["no such words"]


def test_each_role_goes_to_its_own_model_and_vendor(client, provider):
    provider.script = in_turn(q=[solved("1"), solved("2"), solved("2")])
    roles = {"solver_a": {"model": "claude-haiku-5-5", "effort": "low"}}
    job, _ = finish(client, items("q"), preset="diverse", roles=roles)

    assert {call.role: call.model for call in job.trail("q").calls} == {
        "solver_a": "claude-haiku-5-5",
        "solver_b": "openai:gpt-6.2-sol",
        "resolver": "claude-sonnet-5-6",
    }
    bodies = {entry.body["model"]: entry.body for entry in provider.ledger}
    assert bodies["claude-haiku-5-5"]["output_config"]["effort"] == "low"
    assert "response_format" in bodies["gpt-6.2-sol"]


def panel_script(asked):
    item = subject(asked)
    if asked.task == "adjudicate":
        return {"bad": ruling(["F1"]), "fussy": ruling([], ["F1"])}.get(item, ruling())
    if "You are the logic critic" in asked.system and item == "short":
        return REFUSED
    if "You are the accuracy critic" in asked.system:
        return critique(item) if item in ("bad", "fussy", "skipped") else critique(score=70)
    return critique(confidence=0.6)


def test_a_panel_pays_for_an_adjudicator_only_when_a_critic_flags(client, provider):
    provider.script = panel_script
    names = ("clean", "bad", "fussy", "skipped", "short")
    job, rows = finish(client, [*items(*names, column="output"), {"id": "empty", "output": ""}])

    assert {name: (row.status, row.decided_by, row.passed) for name, row in rows.items()} == {
        "clean": ("decided", "consensus", True),
        "bad": ("decided", "adjudicator", False),
        "fussy": ("decided", "adjudicator", True),
        "skipped": ("needs_review", "adjudicator", None),
        "short": ("needs_review", "consensus", True),
        "empty": ("decided", "empty", False),
    }
    assert requests_by_item(provider) == dict(zip(names, (3, 4, 4, 4, 3), strict=True))
    assert (rows["clean"].quality_score, rows["clean"].confidence) == (70, 0.6)
    assert rows["bad"].confirmed_issues[0]["critics"] == ["accuracy"]
    assert rows["fussy"].dismissed_flags[0]["reason"] == "pedantic"
    assert [row.item for row in job.verdicts(dimension="accuracy")] == ["bad"]
    assert not any("wrong:" in entry.user for entry in provider.ledger if entry.task == "critique")


def test_always_adjudicating_and_panels_of_ones_own(client, provider):
    provider.script = panel_script
    critics = [{"name": "tone", "mandate": "RUDENESS"}, {"name": "privacy", "mandate": "LEAKS"}]
    item = {"id": "a", "output": "clean", "policy": "POLICY"}
    _, rows = finish(client, [item], critics=critics, always_adjudicate=True, context="policy")

    assert (rows["a"].decided_by, rows["a"].passed) == ("adjudicator", True)
    assert [entry.task for entry in provider.ledger] == ["critique", "critique", "adjudicate"]
    assert all("POLICY" in entry.user for entry in provider.ledger)
    assert "RUDENESS" in provider.ledger[-1].system and "LEAKS" in provider.ledger[-1].system


def test_a_single_critic_is_one_call(client, provider):
    provider.script = in_turn(clean=[critique()], bad=[critique("bad")], odd=[critique("unsaid")])
    _, rows = finish(
        client, items("clean", "bad", "odd", column="output"), strategy="single-critic"
    )

    assert [(row.status, row.passed) for row in rows.values()] == [
        ("decided", True),
        ("decided", False),
        ("needs_review", False),
    ]
    assert rows["bad"].confirmed_issues[0]["dimension"] == "logic"
    assert len(provider.ledger) == 3


def test_simulated_and_replayed_jobs_never_reach_the_users_provider(client, provider):
    samples = [{"answer": None, "output_tokens": 50_000}, {"answer": "7", "output_tokens": 10}]
    recorded = [{"id": "a", "question": "q", "samples": [*samples, samples[1]]}]
    _, simulated = finish(client, items("a"), simulate=True)
    _, replayed = finish(client, recorded, replay=True, strategy="vote", seed=1)

    assert (simulated["a"].mode, replayed["a"].mode) == ("simulated", "replayed")
    assert (replayed["a"].answer, replayed["a"].confidence) == ("7", None)
    assert replayed["a"].output_tokens in (20, 50_020)
    assert provider.ledger == []
