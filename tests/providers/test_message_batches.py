import json
import pickle
import time
from datetime import UTC, datetime, timedelta

import pytest

from tiebreak.providers.batches import Batches, BatchReadError
from tiebreak.review.calls import FailureKind as Kind
from tiebreak.settings import Credentials
from tiebreak.simulator import Action


@pytest.fixture
def batches(sim):
    batches = Batches(sim.credentials()["anthropic"])
    yield batches
    batches.close()


def ended(batches, batch_id):
    while not batches.retrieve(batch_id).ended:
        time.sleep(0.005)
    return batch_id


def on(sim, operation, **action):
    sim.batch_script = lambda name: Action(**action) if name == operation else None


def test_each_result_is_read_as_a_direct_call_would_be(sim, batches, ask):
    actions = {
        "good": Action(reply={"answer": "a\u2028b\x85c"}),
        "cut": Action(stop_reason="max_tokens"),
        "expired": Action(expired=True),
        "overloaded": Action(status=529),
        "broke": Action(status=400, message="Your credit balance is too low"),
    }
    sim.script = lambda asked: actions[asked.user]
    batch_id = batches.create({name: ask(user=name, max_tokens=32_000) for name in actions})
    results = dict(batches.results(ended(batches, batch_id)))

    good = results.pop("good")
    assert (good.failure, json.loads(good.text)) == (None, actions["good"].reply)
    assert [good.usage] == [e.usage for e in sim.ledger if e.user == "good" and e.batch]
    assert {name: response.failure.kind for name, response in results.items()} == {
        "cut": Kind.CUT_OFF,
        "expired": Kind.EXPIRED,
        "overloaded": Kind.UNAVAILABLE,
        "broke": Kind.NO_CREDIT,
    }
    assert batches.retrieve(batch_id).size == 5


def test_a_cancelled_batch_costs_nothing_and_may_be_cancelled_again(sim, batches, ask):
    sim.batch_latency = 3600
    batch_id = batches.create({"a": ask()})
    with pytest.raises(BatchReadError, match="has not ended"):
        list(batches.results(batch_id))
    assert batches.cancel(batch_id) is None
    ((_, response),) = batches.results(ended(batches, batch_id))
    assert (response.failure.kind, sim.ledger) == (Kind.EXPIRED, [])
    assert batches.cancel(batch_id) is None


def test_a_batch_whose_id_never_arrived_is_found_again_on_any_page(sim, batches, ask):
    batches.create({"earlier": ask()})
    since = datetime.now(UTC)
    on(sim, "create", drop=True)
    assert batches.create({"a": ask(), "b": ask()}).kind is Kind.BROKEN
    sim.batch_script = None
    for _ in range(100):
        batches.create({"later": ask()})
    assert [state.size for state in batches.created_since(since)] == [1] * 100 + [2]
    assert batches.created_since(since + timedelta(hours=1)) == []


@pytest.mark.parametrize(
    ("status", "unknown"), [(429, False), (529, False), (500, True), (504, True)]
)
def test_a_server_error_while_creating_leaves_the_outcome_unknown(
    status, unknown, sim, batches, ask
):
    on(sim, "create", status=status)
    assert batches.create({"a": ask()}).kind.may_be_billed == unknown


def test_a_request_that_its_model_cannot_take_creates_no_batch(sim, batches, ask):
    assert batches.create({"a": ask(), "b": ask(thinking_budget=5000)}).kind is Kind.BAD_MODEL
    assert sim.batches == []


def test_a_batch_that_does_not_exist_has_expired(batches):
    assert batches.retrieve("gone").kind is batches.cancel("gone").kind is Kind.EXPIRED
    with pytest.raises(BatchReadError) as raised:
        list(batches.results("gone"))
    assert raised.value.failure.kind is Kind.EXPIRED


@pytest.mark.parametrize("fault", [{"drop": True}, {"http_body": b""}, {"status": 401}], ids=str)
def test_results_that_stop_short_raise_an_error_without_the_key(fault, sim, batches, ask):
    batch_id = ended(batches, batches.create({f"c{number}": ask() for number in range(9)}))
    on(sim, "results", message=f"bad key {sim.api_key}", **fault)
    with pytest.raises(BatchReadError) as raised:
        list(batches.results(batch_id))
    assert raised.value.__context__ is None
    assert sim.api_key.encode() not in pickle.dumps(raised.value)


def test_without_a_key_the_variable_is_named():
    assert "ANTHROPIC_API_KEY" in Batches(Credentials()).retrieve("any").message
