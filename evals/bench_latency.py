"""How long small things take: each command, client call, endpoint and page, on a ten-item job.

    python -m tiebreak.evals.bench_latency [--runs 3]

It uses a local stack of its own and the simulator, which answers at once. No model is called.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from tiebreak.client import Client, Job
from tiebreak.evals.bench_peer_meter import BenchmarkError, execute
from tiebreak.evals.rig import clean_variables
from tiebreak.settings import provider_variables, read_environment
from tiebreak.simulator.process import SimulatorProcess

_QUESTIONS = [f"What is {n} squared?" for n in range(10)]
_TOKEN = "benchmark-token-0000-not-a-secret"
_RUN = "run items.jsonl --simulate"
_COMMANDS = (
    *("jobs", "verdicts {job}", "verdicts {job} -o out.csv", "verdicts {job} -o out.xlsx"),
    *("show {job} 1", "wait {job}", "retry {job}", f"{_RUN} --dry-run", "ask Why? --simulate"),
    *("audit Because. --simulate", "submit items.jsonl --simulate"),
)
_PATHS = (
    *("/health", "/metrics", "/api/jobs", "/api/jobs/{job}", "/api/jobs/{job}/verdicts"),
    *("/api/jobs/{job}/trail?item=1", "/api/jobs/{job}/sample", "/api/jobs/{job}/export"),
    *("/", "/jobs/{job}", "/jobs/{job}/items/1", "/jobs/{job}/sample"),
)


def report(
    name: str,
    action: Callable[[], object],
    runs: int,
    *,
    target_ms: int | None = None,
    before: Callable[[], object] = lambda: None,
) -> None:
    """`before` is run ahead of each timing, off the clock."""
    times = []
    for _ in range(runs):
        before()
        started = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - started))
    line = f"{median(times):8.0f}{min(times):8.0f}{max(times):8.0f}  {name}"
    if target_ms:
        line += f"  (target {target_ms:,}: {'met' if median(times) <= target_ms else 'MISSED'})"
    print(line, flush=True)


def time_commands(tiebreak: Callable[[str], str], runs: int) -> str:
    """Leaves the stack up, and returns the results page's address."""

    def command(line: str, note: str = "", target_ms: int | None = None) -> None:
        action = partial(tiebreak, line.format(job=job))
        before = partial(tiebreak, "down") if "down" in note else lambda: None
        report(f"tiebreak {line}{note}", action, runs, target_ms=target_ms, before=before)

    # The first run installs the servers and creates the database.
    job = json.loads(tiebreak(f"{_RUN} --json"))["id"]
    command("status {job}", ", stack down", 1_000)
    command(_RUN, ", stack down", 5_000)
    tiebreak("down")
    command("--help", target_ms=300)
    command("run --help", target_ms=300)
    address = urlsplit(tiebreak("up").split()[1]).netloc
    tiebreak(_RUN)
    command("status {job}", ", stack up", 1_000)
    command(_RUN, ", stack up", 5_000)
    for line in _COMMANDS:
        command(line)
    return address


def time_client(client: Client, runs: int) -> Job:
    def lone_item() -> None:
        if client.submit(_QUESTIONS[:1]).wait().failed:
            raise BenchmarkError("The lone item failed.")

    lone_item()
    name = "a lone item on an idle stack, from client.submit to the end of job.wait"
    report(name, lone_item, runs, target_ms=100, before=partial(time.sleep, 0.37))
    job = client.submit(_QUESTIONS)
    job.wait()
    calls: dict[str, Callable[[], object]] = {
        "client.plan": partial(client.plan, _QUESTIONS),
        "client.jobs": client.jobs,
        "client.job": partial(client.job, job.id),
        "job.status": job.status,
        "job.page": job.page,
        "job.trail": partial(job.trail, "1"),
        "job.trails": lambda: list(job.trails()),
        "job.next_in_sample": job.next_in_sample,
        "job.decide": partial(job.decide, "1", answer="0"),
        "job.retry": job.retry,
    }
    for name, call in calls.items():
        report(name, call, runs)

    fresh: list[Job] = []
    report("client.submit", lambda: fresh.append(client.submit(_QUESTIONS)), runs)
    report("job.delete", lambda: fresh.pop().delete(), runs, before=lambda: fresh[-1].wait())
    return job


def time_server(address: str, job: str, runs: int) -> None:
    def request(method: str, path: str, body: object = None) -> None:
        headers = {"Authorization": f"Bearer {_TOKEN}", "Content-Type": "application/json"}
        with closing(HTTPConnection(address, timeout=30)) as connection:
            connection.request(
                method, path.format(job=job), json.dumps(body) if body else None, headers
            )
            response = connection.getresponse()
            said = response.read()
        if response.status >= 400:
            raise BenchmarkError(f"{method} {path} gave {response.status}: {said[:300]!r}")

    for path in _PATHS:
        report(f"GET {path}", partial(request, "GET", path), runs)
    posts: dict[str, object] = {
        "/api/jobs/{job}/decisions": {"item": "1", "answer": "0"},
        "/api/jobs/{job}/retry": None,
        "/api/jobs": {"items": _QUESTIONS},
    }
    for path, body in posts.items():
        report(f"POST {path}", partial(request, "POST", path, body), runs)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m tiebreak.evals.bench_latency", description=__doc__.partition("\n")[0]
    )
    parser.add_argument(
        "--runs", type=int, default=3, help="of a command; five times that of a call"
    )
    if (runs := parser.parse_args().runs) < 1:
        parser.error("give at least 1 of --runs")

    with tempfile.TemporaryDirectory() as folder, SimulatorProcess() as simulator:
        key, url = provider_variables("anthropic")
        variables = clean_variables() | {key: simulator.api_key, url: simulator.url}
        variables |= {"TIEBREAK_HOME": f"{folder}/home", "TIEBREAK_API_TOKEN": _TOKEN}
        # An installed package is compiled.
        variables.pop("PYTHONDONTWRITEBYTECODE", None)
        rows = (json.dumps({"question": question}) + "\n" for question in _QUESTIONS)
        Path(folder, "items.jsonl").write_text("".join(rows))

        def tiebreak(line: str) -> str:
            command = [sys.executable, "-P", "-m", "tiebreak", *line.split()]
            return execute(command, Path(folder), variables)

        print("Simulated provider with no latency. Milliseconds:\n  median   least    most")
        try:
            address = time_commands(tiebreak, runs)
            with Client(read_environment(variables)) as client:
                job = time_client(client, 5 * runs)
            time_server(address, job.id, 5 * runs)
        except BenchmarkError as error:
            sys.exit(str(error))
        finally:
            tiebreak("down")


if __name__ == "__main__":
    main()
