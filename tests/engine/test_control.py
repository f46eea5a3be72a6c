"""Pausing, cancelling, reusing and sharing the workers."""

import threading

import pytest

from support.replies import finish, in_turn, items, numbered, solved, subject
from tiebreak import InputError, NotFoundError
from tiebreak.evals.rig import eventually


@pytest.fixture
def release(provider):
    """Holds every reply until it is set."""
    event = threading.Event()
    provider.script = lambda asked: solved("1", until=None if subject(asked) == "small" else event)
    yield event
    event.set()


def test_pausing_records_the_calls_in_flight_and_starts_no_more(client, provider, release):
    job = client.submit(numbered(20), max_in_flight=10)
    eventually(lambda: provider.in_flight == 10)
    job.pause()
    release.set()
    eventually(lambda: job.status().decided == 5)

    assert (job.status().state, len(provider.ledger)) == ("paused", 10)
    assert client.unfinished(client.plan(numbered(20), max_in_flight=10)).id == job.id
    assert client.unfinished(client.plan(numbered(21), max_in_flight=10)) is None
    assert client.unfinished(client.plan(numbered(20), max_in_flight=10, effort="low")) is None
    assert len(list(job.verdicts(status="pending"))) == 15

    job.resume()
    assert (job.wait(timeout=30).decided, len(provider.ledger)) == (20, 40)


def test_cancelling_keeps_what_was_paid_for_and_is_final(client, provider, release):
    job = client.submit(numbered(20), max_in_flight=10)
    eventually(lambda: provider.in_flight == 10)
    job.cancel()
    release.set()
    eventually(lambda: job.status().decided == 5)

    assert (job.status().state, job.status().calls) == ("cancelled", 10)
    with pytest.raises(InputError, match="--reuse"):
        job.resume()


def test_deleting_a_running_job_leaves_nothing_of_it(rig, client, provider, release):
    job = client.submit(numbered(20), max_in_flight=10)
    eventually(lambda: provider.in_flight == 10)
    job.delete()
    release.set()
    finish(client, items("small"))

    with pytest.raises(NotFoundError):
        client.job(job.id)
    for table in ("items", "calls", "open_calls", "verdicts", "role_usage"):
        assert not rig.database.run(f"SELECT 1 FROM {table} WHERE job_id = %(job)s", job=job.id)
    assert len(provider.ledger) == 12


def test_a_thousand_calls_fly_at_once_and_a_small_job_still_gets_through(client, provider, release):
    huge = client.submit(numbered(5000), yes=True)
    eventually(lambda: provider.in_flight == 1000)

    client.submit(numbered(200), yes=True)
    eventually(lambda: provider.in_flight > 1000)
    small, _ = finish(client, items("small"))

    assert (small.status().decided, huge.status().decided) == (1, 0)
    huge.cancel()


def test_reuse_pays_only_for_what_is_new_and_solvers_never_share_a_reply(client, provider):
    provider.script = in_turn(old=[solved("1"), solved("2"), solved("2")], new=[solved("3")])
    finish(client, items("old"), instruction="reuse")
    job, rows = finish(client, items("new", "old"), instruction="reuse", reuse=True)

    assert len(provider.ledger) == 5
    assert (job.status().calls, job.status().reused) == (2, 3)
    assert (rows["old"].decided_by, rows["old"].answer, rows["old"].cost_usd) == (
        "resolver",
        "2",
        0,
    )


def test_nothing_is_reused_across_modes_or_models(client, provider):
    finish(client, items("modes"), simulate=True)
    finish(client, items("modes"), model="claude-haiku-5-5")
    job, _ = finish(client, items("modes"), reuse=True)

    assert job.status().reused == 0


def test_a_pilot_is_a_random_sample_whose_replies_the_full_job_reuses(client, provider):
    provider.script = lambda asked: solved("1")
    pilot, rows = finish(client, numbered(50), sample=10, instruction="pilot")
    finish(client, numbered(50), reuse=True, instruction="pilot")

    assert (len(rows), pilot.status().sampled_from) == (10, 50)
    assert list(rows) != [f"q{number}" for number in range(10)]
    assert len(provider.ledger) == 100


def test_a_users_rate_limit_spaces_the_calls(client, provider):
    limits = {"claude-opus-5-5": {"requests": 600}}
    finish(client, numbered(40), strategy="single", model="claude-opus-5-5", limits=limits)

    arrivals = [entry.arrived_at for entry in provider.ledger]
    # Ten go at once and thirty at ten a second. A slow machine can only spread them further.
    assert len(arrivals) == 40 and max(arrivals) - min(arrivals) > 2


def test_reuse_survives_an_edit_that_renumbers_the_rows(client, provider):
    answers = iter(range(10**6))
    provider.script = lambda asked: solved(str(next(answers)))
    questions = [f"renumbered {number}" for number in range(12)]
    finish(client, questions)
    job, _ = finish(client, ["inserted", *questions], reuse=True)

    assert (job.status().calls, job.status().reused) == (3, 36)


def test_a_decision_on_a_cancelled_job_outlasts_its_calls_in_flight(client, provider, release):
    job = client.submit(items("q"))
    eventually(lambda: provider.in_flight == 2)
    job.cancel()
    job.decide("q", answer="mine")
    release.set()
    eventually(lambda: job.status().calls == 2)
    finish(client, items("small"))

    assert [past.verdict.answer for past in job.trail("q").history] == ["mine"]
