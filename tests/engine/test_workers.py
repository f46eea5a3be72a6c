"""Workers that stop, freeze or die. Leases are ended by hand, to save waiting for them."""

import signal
import threading

import pytest

from support.replies import bill, items, numbered, requests_by_item, solved, subject
from tiebreak.evals.rig import eventually

LEASES = "SELECT max(lease_until) FROM open_calls"
END_LEASES = "UPDATE open_calls SET lease_until = now() WHERE lease_until IS NOT NULL"


@pytest.fixture
def worker(rig, provider):
    yield rig.running("worker")[0]
    if not rig.running("worker"):
        replace_worker(rig)


def replace_worker(rig):
    rig.database.run(END_LEASES, "DELETE FROM workers WHERE kind = 'worker'")
    rig.worker(1000)
    rig.wait_for_slots(1000)


def test_sigterm_finishes_the_calls_in_flight_and_keeps_their_leases_alive(
    rig, client, provider, worker
):
    release = threading.Event()
    provider.script = lambda asked: solved("1", until=release)
    job = client.submit(numbered(5))
    eventually(lambda: provider.in_flight == 10)
    (first_lease,) = rig.database.run(LEASES)

    worker.terminate()
    eventually(lambda: rig.database.run(LEASES)[0] > first_lease)
    release.set()

    assert worker.wait(30) == 0
    assert (job.status().calls, job.status().unconfirmed_calls) == (10, 0)
    replace_worker(rig)
    assert (job.wait(timeout=30).decided, len(provider.ledger)) == (5, 10)


def test_a_late_reply_counts_and_corrects_the_record_of_its_loss(rig, client, provider, worker):
    release = threading.Event()
    provider.script = lambda asked: solved("late", until=release)
    job = client.submit(items("q"), strategy="single")
    eventually(lambda: provider.in_flight)
    job.pause()

    worker.send_signal(signal.SIGSTOP)
    try:
        rig.database.run(END_LEASES)
        eventually(lambda: job.status().unconfirmed_calls)
        assert job.status().cost_usd > bill(provider)
        release.set()
    finally:
        worker.send_signal(signal.SIGCONT)

    eventually(lambda: job.status().state == "done")
    assert (job.status().unconfirmed_calls, job.status().cost_usd) == (0, bill(provider))
    assert (next(job.verdicts()).answer, len(provider.ledger)) == ("late", 1)


def test_an_item_that_kills_workers_fails_alone(rig, client, provider, worker):
    def script(asked):
        if subject(asked) == "poison":
            threading.Timer(0.2, rig.running("worker")[0].kill).start()
        return solved("1", delay=0.5)

    def is_done():
        if not rig.running("worker"):
            replace_worker(rig)
        return job.status().state == "done"

    provider.script = script
    job = client.submit(items("before", "poison", "after"), strategy="single")
    eventually(is_done, 150)

    assert [row.status for row in job.verdicts()] == ["decided", "failed", "decided"]
    assert "worker died" in job.trail("poison").row.error
    assert requests_by_item(provider)["poison"] == 4
