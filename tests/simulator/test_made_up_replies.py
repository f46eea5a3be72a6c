import json
from contextlib import closing
from dataclasses import replace
from datetime import date

import pytest

from tiebreak.providers.gateway import Gateway
from tiebreak.review.calls import Finished, Step
from tiebreak.review.items import Item
from tiebreak.review.requests import RequestWriter
from tiebreak.review.settings import JobSettings
from tiebreak.review.strategies import decide
from tiebreak.simulator import Simulator

TEXT = "Clause {}. The supplier shall deliver the goods within thirty days, or pay a penalty of 5%."
SOLVE = Step("solver_a", "solve")


@pytest.fixture
def sim():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def gateway(sim):
    with closing(Gateway(sim.credentials())) as gateway:
        yield gateway


@pytest.fixture
def review(gateway):
    def review(count, **options):
        settings = JobSettings(mode="simulated", **options)
        writer, verdicts = RequestWriter(settings), []
        for number in range(count):
            item, calls = Item(id=str(number), **{settings.kind: TEXT.format(number)}), []
            while isinstance(steps := decide(settings, item, calls, lambda a, b, _: a == b), list):
                for step in steps:
                    text = gateway.call(writer.request(item, step)).text
                    calls.append(Finished(step, writer.shape(step).parse(text)))
            verdicts.append(steps)
        return verdicts

    return review


def share(values):
    values = list(values)
    return sum(map(bool, values)) / len(values)


def test_solvers_mostly_agree_and_the_resolver_backs_one(sim, review):
    verdicts = review(150)
    assert 0.7 < share(verdict.decided_by == "agreement" for verdict in verdicts) < 0.9
    assert share(verdict.status == "decided" for verdict in verdicts) > 0.96
    assert all("simulated" in verdict.answer for verdict in verdicts)
    assert {entry.task for entry in sim.ledger} == {"solve", "resolve"}


def test_typed_fields_get_values_of_their_type_and_real_quotes(review):
    fields = [
        {"name": "fee", "type": "number", "quote": True},
        {"name": "due-date", "type": "date", "question": "When?\nLook closely."},
        {"name": "capped", "type": "boolean"},
        {"name": "laws", "type": "set", "choices": ["UK", "US"]},
        {"name": "parties", "type": "list"},
        {"name": "share", "type": "math"},
    ]
    verdicts = review(40, fields=fields, model="openai:gpt-6.2-sol")
    assert 0.6 < share(verdict.decided_by == "agreement" for verdict in verdicts) < 1
    for number, verdict in enumerate(verdicts):
        answers = json.loads(verdict.answer)
        assert answers["fee"].isdigit()
        assert date.fromisoformat(answers["due-date"]).year >= 2020
        assert answers["share"].startswith(r"\frac")
        assert verdict.fields["fee"]["quote"] in TEXT.format(number)


def test_a_third_of_outputs_are_flagged_and_every_flag_is_ruled_on(sim, review):
    verdicts = review(90, strategy="panel")
    assert 0.2 < share(verdict.decided_by == "adjudicator" for verdict in verdicts) < 0.45
    assert {verdict.status for verdict in verdicts} == {"decided"}
    assert any(verdict.dismissed_flags for verdict in verdicts)
    flags = [flag for v in verdicts for critic in v.critics for flag in critic["flags"]]
    assert all(flag["quote"] and flag["quote_found"] for flag in flags)
    assert {entry.task for entry in sim.ledger} == {"critique", "adjudicate"}


@pytest.mark.parametrize(
    "options",
    [
        *({"strategy": name} for name in ("gated", "vote", "relay", "single", "single-critic")),
        {"strategy": "panel", "always_adjudicate": True},
    ],
    ids=str,
)
def test_every_strategy_gets_valid_replies(options, review):
    assert {verdict.status for verdict in review(5, **options)} == {"decided"}


def test_replies_repeat_with_a_seed_and_vary_without(gateway):
    seeded = RequestWriter(JobSettings(mode="simulated")).request(Item("1", "Why?"), SOLVE)
    for request, repeats in ((seeded, True), (replace(seeded, simulation=None), False)):
        replies = {(r.text, r.usage) for r in map(gateway.call, [request] * 6)}
        assert (len(replies) == 1) == repeats


@pytest.mark.parametrize(("answer", "confidence"), [("\\frac{1}{2} 語", 0.5), (None, None)])
def test_a_replay_serves_the_recording_whatever_max_tokens_says(answer, confidence, gateway):
    sample = {"answer": answer, "confidence": confidence, "output_tokens": 900, "input_tokens": 77}
    writer = RequestWriter(JobSettings(mode="replayed", max_tokens=10))
    response = gateway.call(
        writer.request(Item("1", "Why?", metadata={"samples": [sample]}), SOLVE)
    )
    assert response.failure is None
    assert (response.usage.total_input, response.usage.total_output) == (77, 900)
    given = writer.shape(SOLVE).parse(response.text)["answers"]["answer"]
    assert given == {"answer": answer or "", "confidence": confidence}
