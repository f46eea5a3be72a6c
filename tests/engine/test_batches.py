"""Jobs through Message Batches."""

import pytest

from support.replies import bill, finish, in_turn, items, numbered, requests_by_item, solved
from tiebreak.evals.rig import eventually
from tiebreak.providers.prices import cost
from tiebreak.simulator import Action


def test_a_batch_job_runs_the_same_strategy_at_half_price(client, provider):
    good = solved("1")
    provider.script = in_turn(
        agree=[good],
        differ=[good, solved("2"), good],
        expired=[Action(expired=True), good],
        errored=[Action(status=529), good],
    )
    job, rows = finish(client, items("agree", "differ", "expired", "errored"), batch=True)

    assert [row.decided_by for row in rows.values()] == [
        "agreement",
        "resolver",
        *["agreement"] * 2,
    ]
    assert all(entry.batch for entry in provider.ledger)
    assert sum(entry.billed for entry in provider.ledger) == job.status().calls == 9
    full_price = sum(cost(entry.model, entry.usage) for entry in provider.ledger)
    assert job.status().cost_usd == bill(provider) == full_price / 2


def test_a_batch_whose_id_never_arrived_is_found_again_and_not_bought_twice(client, provider):
    drops = iter([Action(drop=True)])
    provider.batch_script = lambda operation: next(drops, None) if operation == "create" else None
    provider.script = lambda asked: solved("1")
    provider.batch_latency = 1
    job, _ = finish(client, numbered(7), batch=True)

    assert job.status().decided == 7
    assert set(requests_by_item(provider).values()) == {2}


def test_cancelling_a_job_cancels_its_batch(client, provider):
    provider.batch_latency = 600
    job = client.submit(numbered(3), batch=True)
    assert "finish a batch" in eventually(lambda: job.status().reason)

    job.cancel()
    eventually(lambda: not job.status().in_flight)

    assert job.status().cost_usd == bill(provider) == 0


@pytest.mark.parametrize("operation", ["retrieve", "results"])
def test_a_batch_that_cannot_be_found_pauses_the_job_and_is_kept(client, provider, operation):
    provider.script = lambda asked: solved("1")
    provider.batch_script = lambda asked: Action(status=404) if asked == operation else None
    job, _ = finish(client, numbered(3), batch=True)
    assert "cannot find batch" in job.status().reason

    provider.batch_script = None
    eventually(lambda: job.status().state == "done")

    assert len(provider.ledger) == 6
