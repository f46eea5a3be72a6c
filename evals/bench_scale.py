"""One large job from submission to deletion, on a simulated provider.

    python -m tiebreak.evals.bench_scale --items 1000000 [--job answers|fields|audits] [--whole]

A million items need about 8 GB of disk. No model is called.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import orjson
import psutil
import redis

from tiebreak.client import Job, Summary
from tiebreak.evals.bench_scale_cloning import clone_first_stretch, end_job_at
from tiebreak.evals.bench_scale_reading import time_reads
from tiebreak.evals.rig import Rig
from tiebreak.settings import provider_variables
from tiebreak.simulator.process import SimulatorProcess

_SLOTS, _LATENCY = 1_000, 0.5
# The column that holds each item's text, and the flags of `submit`.
_JOBS = {
    "answers": ("question", []),
    "fields": ("question", ["--field", "total=The total?", "--field", "unit=The unit?"]),
    "audits": ("output", []),
}


def measure(rig: Rig, file: Path, kind: str, stretch: int, *, whole: bool) -> Iterator[str]:
    seconds, peak = _command(rig, "submit", str(file), "--yes", *_JOBS[kind][1])
    job = rig.client.job(rig.client.jobs()[0].id)
    total = job.status().total
    yield f"submit: {seconds:.1f} s, peak {peak:.0f} MB (target for a million: 30 s, 300 MB)"

    if not whole:
        end_job_at(rig.database, job.id, stretch)
    rig.worker(_SLOTS)
    rig.wait_for_slots(_SLOTS)
    rig.dispatcher()
    yield f"first {stretch:,} items: {_pace(rig, job, 0, stretch)}"
    if not whole:
        job.wait()
        started = time.perf_counter()
        clone_first_stretch(rig.database, job.id, stretch, up_to=total - stretch)
        yield (
            f"the next {total - 2 * stretch:,} items were NOT run: their calls, attempts and "
            f"verdicts were cloned from the first in SQL ({time.perf_counter() - started:.0f} s)"
        )
        end_job_at(rig.database, job.id, total)
    yield f"last {stretch:,} items: {_pace(rig, job, total - stretch, total)}"
    summary = job.wait()
    if (judged := summary.decided + summary.needs_review) != total:
        sys.exit(f"Only {judged:,} of {total:,} items were judged.")

    size = rig.database.run("SELECT pg_database_size(current_database())")[0][0]
    yield f"database: {size / 1e6:,.0f} MB for {summary.calls:,} calls"
    yield from time_reads(rig.database, job, stretch)
    yield from _export_and_delete(rig, job, total)


def _export_and_delete(rig: Rig, job: Job, total: int) -> Iterator[str]:
    for format, rows in (("jsonl", total), ("csv", total // 10), ("xlsx", total // 10)):
        seconds, peak = _command(rig, "verdicts", job.id, "--format", format, "--limit", str(rows))
        yield f"{format} export, {rows:,} rows: {rows / seconds:,.0f} a second, peak {peak:.0f} MB"
    yield f"delete: {_command(rig, 'delete', job.id, '--yes')[0]:.1f} s"


def _command(rig: Rig, *arguments: str) -> tuple[float, float]:
    """Its seconds, and its peak RSS in MB."""
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as said:
        command = [sys.executable, "-P", "-m", "tiebreak", *arguments]
        child = psutil.Popen(command, env=rig.variables, stdout=subprocess.DEVNULL, stderr=said)
        while child.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, child.memory_info().rss)
            time.sleep(0.02)
        if child.returncode:
            said.seek(0)
            sys.exit(f"`tiebreak {arguments[0]}` failed:\n{said.read()}")
    return time.perf_counter() - started, peak / 1e6


def _pace(rig: Rig, job: Job, start: int, end: int) -> str:
    """Leaves out the stretch's first fifth and last tenth, where the job speeds up and drains."""
    worker = psutil.Process(rig.running("worker")[0].pid)
    first = _reach(job, start + (end - start) // 5)
    began, cpu = time.perf_counter(), sum(worker.cpu_times()[:2])
    calls = _reach(job, end - (end - start) // 10).calls - first.calls
    seconds, cpu = time.perf_counter() - began, sum(worker.cpu_times()[:2]) - cpu
    dispatcher = psutil.Process(rig.running("dispatcher")[0].pid)
    with redis.Redis.from_url(rig.servers.redis_url) as broker:
        queued = broker.info("memory")["used_memory"]
    return (
        f"{calls / seconds:.0f} calls a second, {1000 * cpu / calls:.2f} ms of worker CPU a call; "
        f"worker {worker.memory_info().rss / 1e6:.0f} MB, "
        f"dispatcher {dispatcher.memory_info().rss / 1e6:.0f} MB, Redis {queued / 1e6:.1f} MB"
    )


def _reach(job: Job, items: int) -> Summary:
    while (summary := job.status()).total - summary.remaining < items:
        if summary.state != "running":
            sys.exit(f"The job is {summary.state}: {summary.reason}")
        time.sleep(0.2)
    return summary


def _write_items(file: Path, column: str, items: int) -> None:
    with file.open("wb") as out:
        for n in range(1, items + 1):
            text = f"Invoice {n} lists {n % 97} hours at ${n % 211} an hour. What is its total?"
            row = {"id": f"invoice-{n}", column: text, "region": f"region {n % 12}"}
            out.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m tiebreak.evals.bench_scale", description=__doc__.partition("\n")[0]
    )
    parser.add_argument("--items", type=int, default=100_000, help="in the job (%(default)s)")
    parser.add_argument("--stretch", type=int, default=15_000, help="timed at each end")
    parser.add_argument("--job", choices=list(_JOBS), default="answers")
    parser.add_argument("--whole", action="store_true", help="run the middle too, for real")
    options = parser.parse_args()
    if not 2_000 <= options.stretch <= options.items // 2:
        parser.error("--stretch must be at least 2,000, and at most half of --items")

    print(f"{options.items:,} items ({options.job}). Simulated provider, {_LATENCY} s a call.")
    with (
        tempfile.TemporaryDirectory() as home,
        SimulatorProcess("--latency", str(_LATENCY)) as simulator,
    ):
        key, url = provider_variables("anthropic")
        _write_items(file := Path(home, "items.jsonl"), _JOBS[options.job][0], options.items)
        with Rig(Path(home), {key: simulator.api_key, url: simulator.url}) as rig:
            for line in measure(rig, file, options.job, options.stretch, whole=options.whole):
                print(line, flush=True)


if __name__ == "__main__":
    main()
