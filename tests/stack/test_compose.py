"""docker-compose.yml without a Docker engine: its commands run here, on the local servers."""

import re
import shlex
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from base64 import b64encode
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from tiebreak.settings import PROVIDERS
from tiebreak.stack.process import Process, wait_until
from tiebreak.stack.servers import Servers

SECRETS = ("POSTGRES_PASSWORD", "REDIS_PASSWORD", "TIEBREAK_API_TOKEN")
LONG_RUNNING = ("worker", "dispatcher", "flower", "serve")
PROGRAMS = Path(sys.executable).parent


@pytest.fixture
def text(checkout):
    return (checkout / "docker-compose.yml").read_text()


@pytest.fixture
def services(text):
    """As Compose reads them when .env gives only the secrets, each as "secret"."""
    with_defaults = re.sub(r"\$\{\w+:-(.*?)\}", r"\1", text)
    return yaml.safe_load(re.sub(r"\$\{\w+:\?.*?\}", "secret", with_defaults))["services"]


def test_no_secret_has_a_default_and_the_example_names_every_variable(text, checkout):
    example = (checkout / ".env.example").read_text()
    for name in SECRETS:
        assert set(re.findall(rf"\$\{{{name}(..)", text)) == {":?"}
        assert f"\n{name}=\n" in example
    used = re.findall(r"\$\{(\w+)", text) + re.findall(r"^ +([A-Z_]+):$", text, re.MULTILINE)
    assert set(used) == set(re.findall(r"^(?:# )?(\w+)=", example, re.MULTILINE))


def test_ports_open_on_loopback_only_and_what_keeps_running_has_a_health_check(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}
    assert [name for name in services if "healthcheck" not in services[name]] == ["migrate"]


def test_provider_keys_reach_the_workers_and_the_dispatcher_only(services):
    for provider in PROVIDERS:
        key = f"{provider.upper()}_API_KEY"
        given = [name for name in services if key in services[name]["environment"]]
        assert given == ["worker", "dispatcher"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


def http_status(url, login=None):
    headers = {"Authorization": f"Basic {b64encode(login).decode()}"} if login else {}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, headers=headers)) as response:
            return response.status
    except urllib.error.HTTPError as error:
        return error.code


def test_the_files_commands_run_a_job_and_pass_its_health_checks(
    services, clean_variables, run_example, tmp_path
):
    servers = Servers(tmp_path / "home", clean_variables)
    ports = {"5555": free_port(), "8000": free_port()}

    def variables(name):
        given = {key: value for key, value in services[name]["environment"].items() if value}
        here = {
            "TIEBREAK_DATABASE_URL": servers.database_url,
            "TIEBREAK_REDIS_URL": servers.redis_url,
        }
        assert here.keys() <= given.keys()
        return clean_variables | given | here | {"PATH": f"{PROGRAMS}:{clean_variables['PATH']}"}

    def outside_a_container(name, arguments):
        """Only what a container would keep to itself changes: its address, ports and /tmp."""
        swaps = ports | {"0.0.0.0": "127.0.0.1", "/tmp/heartbeat": str(tmp_path / name)}
        pattern = "|".join(map(re.escape, swaps))
        return [re.sub(pattern, lambda found: swaps[found[0]], each) for each in arguments]

    def start(name):
        process = Process(servers.home, name)
        cleanup.callback(process.kill)
        command = outside_a_container(name, shlex.split(services[name]["command"]))
        return process, process.start(command, variables(name))

    def is_healthy(name):
        kind, *check = outside_a_container(name, services[name]["healthcheck"]["test"])
        shell = kind == "CMD-SHELL"
        result = subprocess.run(check, shell=shell, env=variables(name), capture_output=True)
        return result.returncode == 0

    with ExitStack() as cleanup:
        for server in (servers.postgres, servers.redis):
            cleanup.callback(server.stop)
            server.start()
        assert not any(map(is_healthy, LONG_RUNNING))
        process, migration = start("migrate")
        assert migration.wait() == 0, process.failure("failed")
        started = {name: start(name) for name in LONG_RUNNING}

        run_example(PROGRAMS / "tiebreak", variables("serve"), tmp_path)

        for name, (process, _) in started.items():
            assert wait_until(lambda name=name: is_healthy(name), 30), process.failure("is unwell")
        flower = f"http://127.0.0.1:{ports['5555']}/"
        assert http_status(flower) == 401
        assert http_status(flower, b"tiebreak:secret") == 200
        for process, child in (started["dispatcher"], started["worker"]):
            child.terminate()
            assert child.wait(30) == 0, process.failure("did not stop cleanly")
