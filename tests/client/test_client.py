import asyncio
import subprocess
import sys

import pandas
import pytest

from support.replies import finish, in_turn, items, numbered, solved
from tiebreak import Client, InputError, ServiceError
from tiebreak.settings import read_environment


def test_a_dataframe_goes_in_and_comes_out_inside_a_running_event_loop(client, provider):
    provider.script = in_turn(a=[solved("007")], b=[solved("2")])

    async def notebook_cell():
        job = client.submit(pandas.DataFrame({"question": ["a", "b"], "team": ["x", "y"]}))
        job.wait(progress=True, timeout=30)
        return job.dataframe()

    frame = asyncio.run(notebook_cell())

    assert frame[["answer", "team"]].to_numpy().tolist() == [["007", "x"], ["2", "y"]]


def test_the_client_loads_no_queue_or_sdk_and_patches_nothing():
    program = "import sys, tiebreak; tiebreak.Client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()

    assert "tiebreak.client" in loaded
    assert not {"celery", "gevent", "anthropic", "openai", "pandas"} & set(loaded)


def test_a_bad_last_row_stores_nothing(client):
    before = client.jobs(limit=1)
    with pytest.raises(InputError, match="q0"):
        client.submit([*numbered(3000), *numbered(1)], simulate=True)

    assert client.jobs(limit=1) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stratgy": "vote"}, "Did you mean 'strategy'"),
        ({"roles": {"solver_z": "x"}}, "its roles are"),
        ({"model": "mistral:large"}, "no known provider"),
        ({"batch": True, "model": "openai:gpt-6-luna"}, "Claude models only"),
        ({"thinking_budget": 2000, "model": "openai:gpt-6-luna"}, "an effort instead"),
        ({"preset": "economy", "model": "local:mine"}, "is for Claude"),
        ({"model": "gpt-6-luna"}, "write openai:gpt-6-luna"),
        ({"max_cost": "1e400"}, "max_cost"),
        ({"seed": 2**70}, "seed"),
        ({"replay": True}, "needs recorded answers"),
    ],
)
def test_a_bad_option_is_named(client, options, message):
    with pytest.raises(InputError, match=message):
        client.plan(items("q"), **options)


@pytest.mark.parametrize("server", ["DATABASE", "REDIS"])
def test_a_server_out_of_reach_is_reported_before_anything_is_stored(rig, client, tmp_path, server):
    urls = {
        "DATABASE": f"postgresql://u:SECRET@/d?host={tmp_path}",
        "REDIS": f"unix://{tmp_path}/r",
    }
    before = client.jobs(limit=1)
    with (
        Client(
            read_environment(rig.variables | {f"TIEBREAK_{server}_URL": urls[server]})
        ) as cut_off,
        pytest.raises(ServiceError, match="is not available") as caught,
    ):
        cut_off.submit(items("q"), simulate=True)

    assert "SECRET" not in str(caught.value)
    assert client.jobs(limit=1) == before


def test_a_persons_decision_replaces_the_verdict_and_its_counts(client, provider):
    provider.script = lambda asked: solved("yes")
    job, _ = finish(client, numbered(3), choices=["yes", "no"], instruction="a\x00b")

    job.decide("q1", answer="NO", note="checked")

    assert [row.item for row in job.verdicts(decided_by="human", answer="no")] == ["q1"]
    assert job.status().decided_by == {"agreement": 2, "human": 1}
    assert [past.verdict.answer for past in job.trail("q1").history] == ["yes", "no"]
    with pytest.raises(InputError, match="one of: yes, no"):
        job.decide("q1", answer="maybe")


def test_the_random_sample_visits_every_item_once(client):
    job, rows = finish(client, numbered(12), strategy="single")

    seen = []
    while trail := job.next_in_sample():
        seen.append(trail.row.item)
        job.decide(trail.row.item, sampled=True)

    assert sorted(seen) == sorted(rows) and seen != list(rows)
