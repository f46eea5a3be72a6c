"""Each kind of provider error, on real workers."""

import pytest
import redis

from support.replies import (
    bill,
    finish,
    in_turn,
    items,
    numbered,
    requests_by_item,
    solved,
    subject,
)
from tiebreak.engine.policy import TRIES
from tiebreak.evals.rig import eventually
from tiebreak.review.calls import FailureKind
from tiebreak.simulator import Action


def outcomes(job, item):
    return [attempt.outcome for attempt in job.trail(item).calls[0].attempts]


def test_each_kind_of_failure_is_retried_within_its_own_bound(client, provider):
    good = solved("1")
    plays = dict(  # noqa: C408
        overloaded=[Action(status=529), Action(status=500), good],
        cut=[solved("1", output_tokens=20_000)],
        invalid=[Action(reply="{")],
        overconfident=[solved("1", 7), good],
        refused=[Action(refusal="cyber"), good],
        large=[Action(status=413), good],
        hung=[Action(hang=True), good],
        dropped=[Action(drop=True), good],
        nul=[solved("a\x00b \\u0000", thinking="\x00")],
    )
    provider.script, names = in_turn(**plays), list(plays)
    job, rows = finish(client, items(*names), strategy="single", timeout=3)

    assert {name: outcomes(job, name) for name in names} == {
        "overloaded": ["unavailable", "unavailable", "ok"],
        "cut": ["cut_off", "ok"],
        "invalid": ["invalid"] * TRIES[FailureKind.INVALID],
        "overconfident": ["invalid", "ok"],
        "refused": ["refused"],
        "large": ["too_large"],
        "hung": ["timeout", "ok"],
        "dropped": ["broken", "ok"],
        "nul": ["ok"],
    }
    assert {name for name, row in rows.items() if row.status == "failed"} == {
        "invalid",
        "refused",
        "large",
    }
    assert rows["nul"].answer == "a\ufffdb \\u0000"
    invalid = job.trail("invalid").calls[0].attempts[0]
    assert (invalid.text, invalid.cost_usd > 0) == ("{", True)
    summary = job.status()
    assert summary.unconfirmed_calls == 2
    assert summary.cost_usd - summary.unconfirmed_usd < bill(provider) < summary.cost_usd


def test_throttling_is_shown_as_the_reason_for_waiting_and_fails_nothing(client, provider):
    provider.script = in_turn(q=[Action(status=429, retry_after=1), solved("1")])
    job = client.submit(items("q"), strategy="single", model="claude-opus-5")

    assert eventually(lambda: job.status().reason).startswith("1 call waits for the rate limit")
    assert job.wait(timeout=30).calls == 1
    assert outcomes(job, "q") == ["throttled", "ok"]


def test_a_refusal_to_justify_makes_the_job_stop_asking(client, provider):
    def script(asked):
        justifies = "key_steps" in asked.schema["properties"]
        return Action(refusal="reasoning_extraction") if justifies else solved("1")

    provider.script = script
    job, _ = finish(client, numbered(5), strategy="single", max_in_flight=1)

    assert job.status().decided == 5
    assert len(provider.ledger) == 6


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (Action(status=401, message="invalid x-api-key"), "working key"),
        (Action(status=400, message="Your credit balance is too low"), "Add credit"),
        (Action(status=429, error_code="enforced_spend_limit_reached"), "Add credit"),
    ],
)
def test_an_account_problem_pauses_the_job_and_loses_nothing(client, provider, error, cause):
    provider.script = lambda asked: error
    job = client.submit(numbered(40))
    paused = job.wait(timeout=30)

    assert (paused.state, paused.failed, paused.cost_usd) == ("paused", 0, 0)
    assert cause in paused.reason and f"tiebreak resume {job.id}" in paused.reason

    provider.script = lambda asked: solved("1")
    job.resume()
    assert job.wait(timeout=30).decided == 40


def test_an_unknown_model_pauses_the_job_and_has_no_price(client, provider):
    job, rows = finish(client, numbered(3), model="claude-nonesuch")

    assert (job.status().state, rows) == ("paused", {})
    assert "claude-nonesuch" in job.status().reason


def test_an_unknown_price_is_never_zero(client, provider):
    provider.any_model = True
    job, rows = finish(client, items("q"), model="local:mine")

    assert rows["q"].output_tokens > 0
    assert rows["q"].cost_usd is None and job.status().cost_usd is None


def test_a_run_of_identical_failures_pauses_the_job_early(client, provider):
    provider.script = lambda asked: Action(reply="I do not do JSON.")
    job, _ = finish(client, numbered(2000))

    assert job.status().state == "paused"
    assert "failed the same way" in job.status().reason
    assert len(provider.ledger) < 1000


def test_scattered_failures_that_return_first_are_not_a_run(client, provider):
    provider.script = lambda asked: (
        Action(status=400) if int(subject(asked)[1:]) % 3 == 0 else solved("1", delay=1)
    )
    job, _ = finish(client, numbered(60), strategy="single")

    assert (job.status().state, job.status().failed) == ("done", 20)


def test_retry_reruns_only_the_failed_calls_and_keeps_the_history(client, provider):
    refused = Action(refusal="cyber")
    provider.script = in_turn(
        fine=[solved("1")],
        half=[refused, solved("1")],
        unresolved=[solved("1"), solved("2"), refused, solved("2")],
        settled=[refused],
    )
    job, _ = finish(client, items("fine", "half", "unresolved", "settled"))
    job.decide("settled", answer="mine")

    assert job.retry() == 2
    summary = job.wait(timeout=30)

    assert (summary.decided, summary.needs_review, summary.failed) == (4, 0, 0)
    assert requests_by_item(provider) == {"fine": 2, "half": 3, "unresolved": 4, "settled": 2}
    assert [past.verdict.status for past in job.trail("unresolved").history] == [
        "failed",
        "decided",
    ]
    assert job.retry() == 0


def test_keys_and_users_text_stay_out_of_redis_and_logs_and_keys_out_of_postgres(
    rig, client, provider
):
    echo = Action(status=400, message=f"Bad request from {provider.api_key} about CONFIDENTIAL")
    provider.script = in_turn(CONFIDENTIAL=[echo, solved("CONFIDENTIAL")])
    with redis.Redis.from_url(rig.servers.redis_url).monitor() as monitor:
        job, _ = finish(client, items("CONFIDENTIAL"))
        redis.Redis.from_url(rig.servers.redis_url).echo("the end")
        commands = []
        while "the end" not in (command := monitor.next_command()["command"]):
            commands.append(command)

    traffic, log = "\n".join(commands), rig.log.read_text()
    assert "tiebreak.solve" in traffic and "tiebreak:chord:" in traffic
    assert job.id in traffic and job.id in log
    for secret in (provider.api_key, "CONFIDENTIAL"):
        assert secret not in traffic and secret not in log
    stored = str(job.trail("CONFIDENTIAL").to_json())
    assert "Bad request" in stored and provider.api_key not in stored


@pytest.mark.parametrize("fault", [Action(drop=True), Action(status=529)], ids=["dropped", "529"])
def test_in_an_outage_calls_go_one_at_a_time_and_none_fails(client, provider, fault):
    provider.script = lambda asked: fault
    job = client.submit(numbered(10), strategy="single")
    eventually(lambda: len(provider.ledger) >= 14)
    provider.script = lambda asked: solved("1")

    assert job.wait(timeout=60).decided == 10
    # Two rounds show the outage. Only probes follow.
    assert len(provider.ledger) - 10 < 25


def test_an_error_that_only_one_item_gets_cannot_pause_the_job_for_ever(client, provider):
    provider.script = lambda asked: (
        Action(status=403) if subject(asked) == "q0" else solved("1", delay=0.2)
    )
    job, _ = finish(client, numbered(20), strategy="single", max_in_flight=4)
    assert job.status().state == "paused"
    eventually(lambda: not job.status().in_flight)

    job.resume()
    summary = job.wait(timeout=30)

    assert (summary.state, summary.decided, summary.failed) == ("done", 19, 1)


def test_a_model_that_refuses_more_room_fails_that_call_alone(client, provider):
    too_much = Action(
        status=400, message="max_tokens is too large: at most 16384 completion tokens"
    )
    provider.script = in_turn(
        long=[solved("1", output_tokens=20_000), too_much], short=[solved("1")]
    )
    _, rows = finish(client, items("long", "short"), strategy="single", model="openai:gpt-6-luna")

    assert [row.status for row in rows.values()] == ["failed", "decided"]
    assert "refused more room" in rows["long"].error


def test_calls_paused_for_being_cut_off_resume_with_more_room(client, provider):
    provider.script = lambda asked: solved("1", output_tokens=1500)
    job, _ = finish(client, numbered(20), strategy="single", max_tokens=1000)
    assert "more room" in job.status().reason

    while job.status().state != "done":
        job.resume()
        job.wait(timeout=30)

    assert set(requests_by_item(provider).values()) == {2}


def test_retry_leaves_a_paused_job_paused(client, provider):
    provider.script = lambda asked: (
        Action(refusal="cyber") if subject(asked) == "q0" else solved("1", delay=0.3)
    )
    job = client.submit(numbered(50), strategy="single", max_in_flight=1)
    eventually(lambda: job.status().failed)
    job.pause()

    assert (job.retry(), job.status().state) == (1, "paused")
