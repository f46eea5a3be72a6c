"""A job on real workers and a simulated provider, while everything around it is killed.

python -m tiebreak.evals.chaos [--items 10000] [--rounds 5] [--outage 60] [--seed 1]
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import redis

from tiebreak.evals.chaos_provider import MODELS, Call, ChaosScript, call_of, right_answer
from tiebreak.evals.rig import Rig, eventually
from tiebreak.job import Job
from tiebreak.models.progress import Dispatch
from tiebreak.simulator import Simulator
from tiebreak.tasks.app import create_app
from tiebreak.tasks.chords import CeleryQueue

_SLOTS = 40
_TIMEOUT_SECONDS = 4
_RESUME_SECONDS = 30
_BILLABLE = {"ok", "invalid", "cut_off", "timeout", "broken"}
_ATTEMPTS = "SELECT item, model, outcome FROM call_usage WHERE job_id = %(job)s"
_OPEN_CALLS = """SELECT c.position, c.id, c.role, c.task
FROM open_calls o JOIN calls c ON c.id = o.call_id"""


@dataclass
class Report:
    provider: str = "simulated"
    items: int = 0
    right_verdicts: int = 0
    faults: Counter[str] = field(default_factory=Counter)
    requests: int = 0
    provider_errors: int = 0
    slowest_resumption_seconds: float = 0
    # Attempts that may have been billed and gave no reply, by their recorded cause.
    recorded_causes: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)


class Chaos:
    def __init__(self, rig: Rig, simulator: Simulator, seed: int, outage: float) -> None:
        self._rig = rig
        self._simulator = simulator
        self._draw = random.Random(seed)
        self._script = simulator.script = ChaosScript(seed)
        self._outages = iter([outage])
        self._worker_deaths: list[float] = []
        self._report = Report()

    def run(self, items: int, rounds: int) -> Report:
        for _ in range(2):
            self._rig.worker(_SLOTS)
            self._rig.dispatcher()
        self._rig.wait_for_slots(2 * _SLOTS)
        rows = ({"id": str(number), "question": str(number)} for number in range(items))
        job = self._rig.client.submit(rows, roles=MODELS, timeout=_TIMEOUT_SECONDS, yes=True)

        faults = rounds * [
            self.kill_postgres,
            self.kill_redis,
            self.wipe_redis,
            self.deliver_twice,
            self.kill_dispatchers,
            self.kill_worker,
            self.stop_worker,
        ]
        self._draw.shuffle(faults)
        for number, fault in enumerate(faults, 1):
            self._strike(job, fault, after_requests=2 * items * number // (len(faults) + 1))
        job.wait(timeout=600)
        self._check_verdicts(job, items)
        self._check_bill(job)
        return self._report

    def kill_postgres(self) -> None:
        self._rig.servers.postgres.kill()
        time.sleep(next(self._outages, 2))
        self._rig.servers.postgres.start()

    def kill_redis(self) -> None:
        self._rig.servers.redis.kill()
        time.sleep(2)
        self._rig.servers.redis.start()

    def wipe_redis(self) -> None:
        with redis.Redis.from_url(self._rig.servers.redis_url) as client:
            client.flushall()

    def deliver_twice(self) -> None:
        dispatches = [Dispatch(*row) for row in self._rig.database.run(_OPEN_CALLS)]
        with create_app(self._rig.servers.redis_url) as app:
            CeleryQueue(app).send_calls(self._rig.client.jobs()[0].id, dispatches)

    def kill_dispatchers(self) -> None:
        for dispatcher in self._rig.running("dispatcher"):
            self._rig.kill(dispatcher)
            self._rig.dispatcher()

    def kill_worker(self) -> None:
        self._rig.kill(self._rig.running("worker")[0])
        self._worker_deaths.append(time.time())
        self._rig.worker(_SLOTS)

    def stop_worker(self) -> None:
        worker = self._rig.running("worker")[0]
        worker.terminate()
        self._rig.worker(_SLOTS)
        if worker.wait(60):
            self._report.problems.append("a worker did not exit cleanly on SIGTERM")

    def _strike(self, job: Job, fault: Callable[[], None], after_requests: int) -> None:
        simulator = self._simulator
        eventually(lambda: len(simulator.ledger) >= after_requests and simulator.in_flight, 120)
        fault()
        self._report.faults[fault.__name__] += 1
        # Work has resumed once an item that had not started has its verdict.
        back, started = time.monotonic(), max(call_of(e.user, "").item for e in simulator.ledger)
        eventually(lambda: job.page(after=started + 1, limit=1) or not job.status().remaining, 120)
        seconds = round(time.monotonic() - back, 1)
        print(f"{fault.__name__}: resumed in {seconds} s", file=sys.stderr)
        self._report.slowest_resumption_seconds = max(
            self._report.slowest_resumption_seconds, seconds
        )

    def _check_verdicts(self, job: Job, items: int) -> None:
        report = self._report
        report.items = items
        report.right_verdicts = sum(
            row.status == "decided" and row.answer == right_answer(int(row.item))
            for row in job.verdicts()
        )
        stored = self._rig.database.run("SELECT count(*) FROM verdicts")[0][0]
        if not items == report.right_verdicts == stored == job.status().decided:
            report.problems.append(f"{stored} verdicts, {report.right_verdicts} of them right")

    def _check_bill(self, job: Job) -> None:
        report = self._report
        report.requests, report.provider_errors = len(self._simulator.ledger), self._script.errors
        billed: dict[Call, list[float]] = defaultdict(list)
        for entry in self._simulator.ledger:
            if entry.billed:
                billed[call_of(entry.user, entry.model)].append(entry.arrived_at)
        recorded: dict[Call, Counter[str]] = defaultdict(Counter)
        for item, model, outcome in self._rig.database.run(_ATTEMPTS, job=job.id):
            recorded[Call(int(item), model)][outcome] += 1
            if outcome in {*_BILLABLE, "lost"} - {"ok"}:
                report.recorded_causes[outcome] += 1

        for call, arrivals in billed.items():
            outcomes = recorded[call]
            unexplained = len(arrivals) - sum(outcomes[outcome] for outcome in _BILLABLE)
            # Only a worker's death may lose a reply. An outage of Redis or Postgres never does.
            at_a_death = sum(map(self._was_in_flight_at_a_death, arrivals))
            if outcomes["ok"] != 1 or unexplained > min(outcomes["lost"], at_a_death):
                report.problems.append(f"{call}: billed {len(arrivals)} times, with {outcomes}")

    def _was_in_flight_at_a_death(self, arrival: float) -> bool:
        return any(-1 < death - arrival < _TIMEOUT_SECONDS + 1 for death in self._worker_deaths)


def run_chaos(home: Path, *, items: int, rounds: int, outage: float, seed: int) -> Report:
    with Simulator() as simulator, Rig(home, simulator.environment()) as rig:
        return Chaos(rig, simulator, seed, outage).run(items, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"items": 10_000, "rounds": 5, "outage": 60, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    with tempfile.TemporaryDirectory() as home:
        report = run_chaos(Path(home), **vars(parser.parse_args()))
    print(json.dumps(vars(report), indent=2))
    sys.exit(bool(report.problems) or report.slowest_resumption_seconds > _RESUME_SECONDS)


if __name__ == "__main__":
    main()
