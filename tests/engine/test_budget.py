"""The cost cap, checked against the simulator's own ledger."""

import random
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.replies import bill, finish, numbered, solved
from tiebreak import ConfirmationNeededError, InputError
from tiebreak.simulator import Action

# At 1,000 output tokens: a cent for the output, and less than that for the input's bound.
RESERVATION = Decimal("0.02")


@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cents=st.integers(1, 40), seed=st.integers(0, 99), batch=st.booleans())
def test_the_bill_never_passes_the_cap_and_comes_within_one_call(
    client, provider, cents, seed, batch
):
    draw, cap = random.Random(seed), Decimal(cents) / 100
    provider.ledger.clear()
    provider.script = lambda asked: solved(
        draw.choice("112"), output_tokens=draw.randint(800, 1000)
    )
    cap = min(cap, Decimal("0.08")) if batch else cap
    job, _ = finish(client, numbered(100), max_cost=cap, max_tokens=1000, batch=batch)

    summary = job.status()
    assert (summary.state, summary.in_flight) == ("paused", 0)
    assert cap - RESERVATION < bill(provider) == summary.cost_usd <= cap


def test_calls_with_an_unknown_outcome_stay_charged_against_the_cap(client, provider):
    draw, cap = random.Random(1), Decimal("0.5")
    faults = [Action(hang=True, output_tokens=1000), Action(drop=True, output_tokens=1000)]
    provider.script = lambda asked: draw.choice([*faults, *[solved("1", output_tokens=1000)] * 6])
    job, _ = finish(client, numbered(100), max_cost=cap, max_tokens=1000, timeout=1)

    summary = job.status()
    assert summary.unconfirmed_calls > 0
    assert bill(provider) <= summary.cost_usd <= cap < summary.cost_usd + RESERVATION


def test_a_capped_job_finishes_started_items_first_and_resumes_under_a_new_cap(client, provider):
    answers = iter(range(10**6))
    provider.script = lambda asked: solved(str(next(answers)), output_tokens=1000)
    job, rows = finish(client, numbered(30), max_cost="0.5", max_tokens=1000)

    assert "--max-cost" in job.status().reason
    assert 0 < len(rows) < 30 and len(provider.ledger) - 3 * len(rows) < 3

    job.resume(max_cost=5)
    assert job.wait(timeout=30).state == "done"
    assert len(provider.ledger) == 90


def test_a_cap_needs_a_price(client, provider):
    provider.any_model = True
    with pytest.raises(InputError, match="--price local:mine"):
        client.submit(numbered(1), model="local:mine", max_cost=1)

    prices = {"local:mine": {"input": 1, "output": 2}}
    job, _ = finish(client, numbered(1), model="local:mine", max_cost=1, prices=prices)
    summary = job.status()
    assert summary.cost_usd * 10**6 == summary.input_tokens + 2 * summary.output_tokens > 0


@pytest.mark.parametrize("model", ["claude-sonnet-5-6", "openai:too-new-to-have-a-price"])
def test_a_large_live_job_needs_a_yes_or_a_cap(client, provider, model):
    before = client.jobs(limit=1)
    with pytest.raises(ConfirmationNeededError, match="--yes"):
        client.submit(numbered(5000), model=model)

    assert client.jobs(limit=1) == before
    assert not client.plan(numbered(5000), max_cost=30).needs_confirmation
    assert not client.plan(numbered(5000), simulate=True).needs_confirmation


def test_an_item_too_dear_for_the_cap_holds_up_no_other(client, provider):
    dear = {"id": "dear", "question": "word " * 200_000}
    provider.script = lambda asked: solved("1")
    job, rows = finish(client, [dear, *numbered(30)], max_cost=1, max_tokens=1000)

    assert len(rows) == 30 and "item number 1," in job.status().reason
