"""The installed command, on a local stack of its own."""

import json
import re
import signal
from subprocess import PIPE, Popen

import httpx2
import psycopg
import pytest

from support.replies import numbered
from tiebreak.evals.rig import clean_variables, eventually
from tiebreak.simulator import Simulator


@pytest.fixture(scope="module")
def start(program, tmp_path_factory):
    home = {"TIEBREAK_HOME": str(tmp_path_factory.mktemp("home")), "no_proxy": "127.0.0.1"}

    def start(*arguments, **variables):
        env = clean_variables() | home | variables
        return Popen([program, *arguments], env=env, stdout=PIPE, stderr=PIPE, text=True)

    yield start
    start("down").communicate()


@pytest.fixture
def local(start):
    def run(*arguments, **variables):
        out, err = (child := start(*arguments, **variables)).communicate()
        assert child.returncode == 0, err
        return out

    return run


def test_ctrl_c_pauses_and_the_same_command_goes_on_with_a_new_key_and_url(start, local, write):
    command = ("run", write(numbered(40)), "--strategy", "single", "--json")
    slow = Simulator(api_key="the-first-key", requests_per_minute=60, burst_seconds=1)
    with slow as first, Simulator(api_key="the-second-key") as second:
        child = start(*command, **first.environment())
        eventually(lambda: first.totals()["billed"])
        child.send_signal(signal.SIGINT)
        out, err = child.communicate()
        paused = json.loads(out)
        assert (child.returncode, paused["state"]) == (1, "paused")
        assert "The same command goes on" in err and "Traceback" not in err

        done = json.loads(local(*command, **second.environment()))
        assert (done["id"], done["decided"]) == (paused["id"], 40)
        assert first.totals()["billed"] + second.totals()["billed"] == 40
        assert second.totals()["billed"] > 0


def test_up_prints_logins_that_work_and_results_outlast_down(local, write):
    printed = local("up")
    link, flower, token = re.search(r"Results +(\S+)\nFlower +(\S+) .* (\S+)\)", printed).groups()
    web = httpx2.Client(trust_env=False, follow_redirects=True)
    assert web.get(link).status_code == 200
    assert flower.startswith("http://127.0.0.1:") and web.get(flower).status_code == 401

    web.auth = ("tiebreak", token)
    (worker, *_) = eventually(lambda: web.get(f"{flower}/workers?json=1").json()["data"])
    assert web.post(f"{flower}/api/worker/shutdown/{worker['hostname']}").status_code == 403
    file = write(
        [{"id": "a", "question": "confidential"}] + [{"id": n, "question": "x"} for n in range(30)]
    )
    page = {"draw": 1, "start": 0, "length": 500, "order[0][column]": 0}

    def run_and_look():
        job = json.loads(local("run", file, "--simulate", "--json"))["id"]
        tasks = web.get(f"{flower}/tasks/datatable", params=page).text
        assert "confidential" not in tasks
        return f"solver_b, job {job}, item 1" in tasks and job

    # Workers send events only once Flower has asked them to, which it does every few seconds.
    job = eventually(run_and_look)
    worker_page = web.get(f"{flower}/worker/{worker['hostname']}")

    local("down")
    assert "confidential" in local("show", job, "a")
    with psycopg.connect(local("db").strip()) as connection:
        found = connection.execute("SELECT count(*) FROM item_verdicts WHERE job_id = %s", [job])
        assert found.fetchone() == (31,)
    assert worker_page.status_code == 200
