"""The supervisor, with real servers and stand-ins for Tiebreak's own processes."""

import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import psutil
import psycopg
import pytest

from tiebreak.stack.blueprint import Blueprint
from tiebreak.stack.errors import StackError
from tiebreak.stack.local import LocalStack
from tiebreak.stack.process import Process, wait_until

STAND_IN = [sys.executable, "-IS", str(Path(__file__).with_name("stand_in.py"))]
BLUEPRINT = Blueprint(
    schema_version="1",
    migrate=[*STAND_IN, "migrate"],
    dispatcher=[*STAND_IN, "dispatcher"],
    worker=[*STAND_IN, "worker"],
    job_is_running="select 1 from running where nextval('asked') > 0",
    extras={"page": [*STAND_IN, "page", "{port}"]},
    linger_seconds=0.1,
)


def stack_in(home, key="", variables=(), **changes):
    variables = {**os.environ, "TIEBREAK_API_TOKEN": "", "DUMMY_API_KEY": key, **dict(variables)}
    return LocalStack(home, variables, replace(BLUEPRINT, **changes))


def execute(stack, statement):
    with psycopg.connect(stack.servers.database_url) as connection:
        cursor = connection.execute(statement)
        return cursor.description and cursor.fetchone()[0]


def events(home):
    return [line.split() for line in (home / "events").read_text().splitlines()]


def pids(home, name, event="started", key=None):
    digest = key is not None and hashlib.sha256(key.encode()).hexdigest()
    return [int(e[2]) for e in events(home) if e[:2] == [name, event] and digest in (False, e[3])]


def eventually(condition):
    assert wait_until(condition, 20)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("stack") / "my home"
    with ThreadPoolExecutor() as pool:
        holds = list(pool.map(lambda _: stack_in(home).acquire("work"), range(3)))
    eventually(lambda: pids(home, "worker") and pids(home, "dispatcher"))
    execute(stack_in(home), "create table running (); create sequence asked")
    for hold in holds:
        hold.release()
    stack_in(home).down()
    shutil.copy(home / "events", home / "first-events")
    yield home
    stack_in(home).home.short.unlink(missing_ok=True)


@pytest.fixture
def home(shared_home):
    (shared_home / "events").write_text("")
    yield shared_home
    (shared_home / "worker-is-busy").unlink(missing_ok=True)
    stack_in(shared_home).down()


def test_commands_that_start_together_share_one_migration_and_one_crew(shared_home):
    lines = (shared_home / "first-events").read_text().splitlines()
    started = [line.split()[0] for line in lines if " started " in line]
    assert started[0] == "migrate"
    assert sorted(started) == ["dispatcher", "migrate", "worker"]


def test_reading_starts_postgres_alone_and_work_takes_the_keys_of_whoever_asks_first(home):
    with stack_in(home).acquire("database") as hold:
        hold.check()
        assert execute(stack_in(home), "select 1") == 1
        assert not stack_in(home).servers.redis.is_running()
        assert stack_in(home, "first").stale(["DUMMY_API_KEY"]) == []
        assert events(home) == []
        with stack_in(home, "first").acquire("work"), stack_in(home, "second").acquire("work"):
            eventually(lambda: pids(home, "worker", key="first"))
            assert stack_in(home, "first").stale(["DUMMY_API_KEY", "UNSET"]) == []
            assert stack_in(home, "second").stale(["DUMMY_API_KEY"]) == ["DUMMY_API_KEY"]


def test_a_hold_dies_with_its_process_whose_pipes_and_signals_the_stack_does_not_share(home):
    script = (
        "import os, pathlib, sys, time\n"
        "from tiebreak.stack.local import Blueprint, LocalStack\n"
        f"blueprint = Blueprint(**{asdict(BLUEPRINT)})\n"
        "stack = LocalStack(pathlib.Path(sys.argv[1]), os.environ, blueprint)\n"
        "hold = stack.acquire('work'); print(flush=True); time.sleep(60)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    stack = stack_in(home)
    command = subprocess.Popen([sys.executable, "-c", script, home], process_group=0, **pipes)
    command.stdout.readline()
    with stack.acquire("database"):
        eventually(lambda: pids(home, "worker"))
        os.killpg(command.pid, signal.SIGKILL)
        command.communicate(timeout=20)
        eventually(lambda: pids(home, "worker", "stopped"))
        assert execute(stack, "select 1") == 1
    eventually(lambda: not stack.is_running())


def test_a_running_job_keeps_the_workers_up_but_not_a_stack_started_for_reading(home):
    stack = stack_in(home)
    with stack.acquire("database"):
        execute(stack, "insert into running default values")
    eventually(lambda: not stack.is_running())

    stack.acquire("work").release()
    eventually(lambda: execute(stack, "select last_value from asked") >= 2)
    assert pids(home, "worker", "draining") == []
    execute(stack, "delete from running")
    eventually(lambda: not stack.is_running())


def test_a_failing_query_keeps_the_workers_up(home):
    stack = stack_in(home, job_is_running="select 1 / (nextval('asked') * 0)")
    with stack.acquire("work"):
        before = execute(stack, "select nextval('asked')")
    eventually(lambda: execute(stack, "select last_value from asked") >= before + 2)
    assert pids(home, "worker", "draining") == []


def test_a_new_key_starts_new_workers_while_the_old_ones_drain_and_never_reaches_disk(home):
    (home / "worker-is-busy").touch()
    with stack_in(home, "old-dummy-key").acquire("work"):
        eventually(lambda: pids(home, "worker"))
        stack = stack_in(home, "new-dummy-key", {"OTHER": "changed"})
        stack.refresh(["DUMMY_API_KEY"])
        eventually(lambda: pids(home, "worker", key="new-dummy-key"))
        eventually(lambda: pids(home, "worker", "draining", key="old-dummy-key"))
        assert pids(home, "worker", "stopped") == []
        assert stack.stale(["DUMMY_API_KEY", "OTHER"]) == ["OTHER"]

        supervisor = Process(stack.home, "supervisor").find()
        assert "dummy-key" not in str(supervisor.environ())
        for process in (supervisor, *supervisor.children()):
            assert has_ended(process) or "dummy-key" not in str(process.cmdline())
        for path in (*home.iterdir(), *stack.home.run.iterdir(), *stack.home.logs.iterdir()):
            assert not path.is_file() or b"dummy-key" not in path.read_bytes()


def test_an_upgrade_migrates_and_replaces_the_workers_but_keeps_their_keys(home):
    with stack_in(home, "key").acquire("work"):
        eventually(lambda: pids(home, "worker"))
        stack_in(home, schema_version="2").acquire("database").release()
        eventually(lambda: len(pids(home, "worker", key="key")) == 2)
        assert len(pids(home, "migrate")) == 1
        stack_in(home, worker=[*STAND_IN, "newer"]).acquire("work").release()
        eventually(lambda: pids(home, "newer", key="key"))
        eventually(lambda: len(pids(home, "worker", "stopped")) == 2)


def test_whatever_is_killed_comes_back(home):
    stack = stack_in(home)
    with stack.acquire("work") as hold:
        eventually(lambda: pids(home, "worker"))
        os.kill(pids(home, "worker")[0], signal.SIGKILL)
        stack.servers.postgres.kill()
        stack.servers.redis.kill()
        eventually(lambda: len(pids(home, "worker")) == 2 and stack.servers.redis.is_running())
        eventually(lambda: stack.servers.ask("select true"))

        Process(stack.home, "supervisor").kill()
        hold.check()
        eventually(lambda: len(pids(home, "worker")) == 3)
        eventually(lambda: pids(home, "worker", "stopped") == pids(home, "worker")[1:2])


def test_what_cannot_start_is_reported_with_its_own_words(home):
    broken = ["sh", "-c", "echo No module named celery >&2; exit 1"]
    with pytest.raises(StackError, match=r"(?s)migration failed.*migration\.log.*named celery"):
        stack_in(home, schema_version="broken", migrate=broken).acquire("database")
    with (
        stack_in(home, worker=broken).acquire("work") as hold,
        pytest.raises(StackError, match=r"(?s)worker keeps stopping.*named celery"),
    ):
        wait_until(hold.check, 20)


def test_up_keeps_its_token_and_port_and_moves_only_when_the_port_is_taken(home):
    stack = stack_in(home, "key")
    first = stack.up()
    assert (home / "page-token").read_text() == first.token
    assert (home / "token").stat().st_mode & 0o077 == 0
    assert pids(home, "page", key="")
    assert stack.up() == first

    own = stack_in(home, variables={"TIEBREAK_API_TOKEN": "mine"}).up()
    assert (own.token, own.urls) == ("mine", first.urls)
    eventually(lambda: (home / "page-token").read_text() == "mine")

    stack.down()
    with socket.create_server(("127.0.0.1", int(first.urls["page"].rpartition(":")[2]))):
        moved = stack.up()
    assert moved.token == first.token
    assert moved.urls != first.urls


def test_down_waits_for_calls_in_flight_even_after_the_supervisor_was_killed(home):
    stack = stack_in(home)
    hold = stack.acquire("work")
    stack.up()
    eventually(lambda: pids(home, "worker") and pids(home, "dispatcher"))
    (home / "worker-is-busy").touch()
    supervisor = Process(stack.home, "supervisor")
    supervisor.kill()
    eventually(lambda: not supervisor.is_running())
    told = []

    def finish_calls(workers):
        told.append((workers, execute(stack, "select 'still up'")))
        (home / "worker-is-busy").unlink()

    assert stack.down(finish_calls)
    assert told == [(1, "still up")]
    order = [event[:2] for event in events(home)]
    assert order.index(["dispatcher", "stopped"]) < order.index(["worker", "draining"])
    assert ["worker", "stopped"] in order
    assert not stack.is_running()
    assert not stack.down()
    with pytest.raises(StackError, match="was stopped"):
        hold.check()


def test_deleting_the_home_ends_everything(home, tmp_path):
    copy = tmp_path / "home"
    shutil.copytree(home / "postgres", copy / "postgres")
    stack = stack_in(copy)
    stack.up()
    supervisor = Process(stack.home, "supervisor").find()
    servers = [stack.servers.postgres.process.find(), stack.servers.redis.process.find()]
    everything = [supervisor, *supervisor.children(), *servers]
    eventually(lambda: len(events(copy)) >= 3)
    shutil.rmtree(copy)
    eventually(lambda: all(map(has_ended, everything)))
    assert not copy.exists()
