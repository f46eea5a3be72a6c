import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import redis

from tiebreak.stack import install
from tiebreak.stack.errors import StackError
from tiebreak.stack.home import Home
from tiebreak.stack.process import LOG_LIMIT_BYTES, Process, trim_log, wait_until
from tiebreak.stack.servers import Servers


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """Started by several callers at once, in a private folder too deep for a socket's name."""
    home = tmp_path_factory.mktemp("servers") / "Données de l'équipe" / ("long" * 50)
    variables = os.environ | {"ANTHROPIC_API_KEY": "dummy-key"}
    callers = [Servers(home, variables) for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda s: (s.postgres.start(), s.redis.start()), callers))
    yield callers[0]
    callers[0].postgres.stop()
    callers[0].redis.stop()
    callers[0].home.short.unlink()


def query(servers, statement):
    with psycopg.connect(servers.database_url) as connection:
        cursor = connection.execute(statement)
        return cursor.description and cursor.fetchone()


def test_postgres_is_durable_and_knows_unicode(servers):
    settings = "current_setting('fsync'), current_setting('synchronous_commit')"
    assert query(servers, f"select {settings}, 'É' ilike 'é'") == ("on", "on", True)


def test_the_servers_open_no_port_and_keep_their_sockets_in_private_folders(servers):
    assert redis.from_url(servers.redis_url).ping()
    for server in (servers.postgres, servers.redis):
        assert server.process.find().net_connections("inet") == []
    for folder in (servers.home.data, servers.home.run, servers.home.logs):
        assert folder.stat().st_mode & 0o077 == 0


def test_postgres_never_sees_a_key(servers):
    # Postgres overwrites its original environment with its title, so ask a program that it runs.
    with psycopg.connect(servers.database_url) as connection:
        connection.execute("create temp table seen (line text); copy seen from program 'env'")
        seen = connection.execute("select string_agg(line, ' ') from seen").fetchone()[0]
    assert "PATH=" in seen
    assert "dummy-key" not in seen


def test_postgres_logs_nothing_of_a_failed_statement(servers):
    with pytest.raises(psycopg.DataError):
        query(servers, "select 'confidential'::int")
    log = servers.postgres.process.log.read_text()
    assert "ready to accept connections" in log
    assert "confidential" not in log


def test_a_commit_survives_a_kill_whose_pid_another_process_then_has(servers):
    query(servers, "create table kept as select 7 as number")
    postmaster = servers.postgres.process.find()
    user = postmaster.uids().real
    servers.postgres.kill()

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=user, cwd="/") as bystander:
        for path in (servers.postgres.process.pid_file, servers.home.data / "postmaster.pid"):
            path.write_bytes(
                path.read_bytes().replace(b"%d" % postmaster.pid, b"%d" % bystander.pid)
            )
        servers.postgres.stop()
        servers.postgres.start()
        assert bystander.poll() is None
    assert query(servers, "select number from kept") == (7,)


def test_postgres_restarts_although_a_busy_backend_outlived_it(servers):
    with psycopg.connect(servers.database_url) as busy:
        busy.pgconn.send_query(b"do $$ begin loop end loop; end $$")
        active = "select 1 from pg_stat_activity where query like 'do $$%'"
        assert wait_until(lambda: query(servers, active), 10)
        servers.postgres.process.find().kill()
        assert wait_until(lambda: not servers.postgres.is_running(), 10)
        servers.postgres.start()
        busy.close()
    assert query(servers, active) is None


def test_redis_comes_back_empty_at_the_same_address(servers):
    redis.from_url(servers.redis_url).set("key", 1)
    servers.redis.kill()
    servers.redis.start()
    assert redis.from_url(servers.redis_url).dbsize() == 0


@pytest.mark.parametrize(
    ("statement", "answer"),
    [("select true", True), ("select 0", False), ("select 1 where false", False), ("oops", None)],
)
def test_a_failed_query_is_neither_yes_nor_no(servers, statement, answer):
    assert servers.ask(statement) is answer


def test_a_home_that_cannot_be_made_names_the_variable_to_set(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StackError, match="TIEBREAK_HOME"):
        Servers(tmp_path / "file" / "home", {}).postgres.start()


def test_a_failed_download_is_explained_and_tried_again_from_scratch(tmp_path, monkeypatch, capsys):
    downloader = tmp_path / "python"
    downloader.write_text('#!/bin/sh\nmkdir "$4" && echo "connection lost" >&2; exit 1\n')
    downloader.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(downloader))
    monkeypatch.setattr(install, "cache_folder", lambda _: tmp_path / "cache")
    for _ in range(2):
        with pytest.raises(StackError, match=r"conda-forge: connection lost\n.*DATABASE_URL"):
            install.find_programs({"PATH": os.defpath})
    assert capsys.readouterr().err.count("Downloading") == 2


def test_a_full_log_is_set_aside_while_its_writer_carries_on(tmp_path):
    home = Home(tmp_path)
    home.run.mkdir()
    home.logs.mkdir()
    writer = Process(home, "writer")
    script = (
        f"head -c {2 * LOG_LIMIT_BYTES} /dev/zero; until [ -e go ]; do sleep 0.01; done; echo on"
    )
    child = writer.start(["sh", "-c", script], {"PATH": os.defpath})
    wait_until(lambda: writer.log.stat().st_size == 2 * LOG_LIMIT_BYTES, 10)
    trim_log(writer.log)
    (tmp_path / "go").touch()
    child.wait()
    assert writer.log.read_text() == "on\n"
    assert (home.logs / "writer.log.1").stat().st_size == LOG_LIMIT_BYTES
