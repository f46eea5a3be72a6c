"""Starting items and waking parked calls, so that every job gets its turn at the workers."""

import time
from dataclasses import dataclass

from tiebreak.engine import policy
from tiebreak.engine.advancing import advance
from tiebreak.engine.catalog import JobSpec, job_spec
from tiebreak.engine.queue import Queue
from tiebreak.models import scheduling
from tiebreak.models.database import Database
from tiebreak.models.scheduling import RunningJob

_ITEMS_A_TURN = 200
_BATCH_ITEMS_A_TURN = 1_000
_BATCH_WINDOW = 100_000
# A job starts with this many calls, and four times as many each second, so that a bad key or a
# low rate limit is met by a few calls. It starts again from there whenever it is throttled.
_FIRST_CALLS = 48
_NEWCOMERS_SHARE = 48
_SUSPECTS_TOGETHER = 32
_AT_CAP = (
    "The next call, for item number %s, could cost up to $%s, and the cost cap has $%s left. "
    "Go on with `tiebreak resume {job} --max-cost USD`."
)


@dataclass(slots=True)
class _Ramp:
    since: float
    base: int = 0

    def calls(self) -> int:
        return self.base + int(_FIRST_CALLS * 4 ** min(time.monotonic() - self.since, 10))


class Feeder:
    def __init__(self, database: Database, queue: Queue) -> None:
        self._database = database
        self._queue = queue
        self._ramps: dict[tuple[str, int], _Ramp] = {}

    def take_turns(self, jobs: list[RunningJob]) -> bool:
        """Give each job one turn. True if one of them has more to start at once."""
        self._ramps = {
            key: self._ramps.get(key) or _Ramp(time.monotonic())
            for key in ((job.id, job.resumes) for job in jobs)
        }
        specs = {job.id: job_spec(self._database, job.id) for job in jobs}
        live = [job for job in jobs if not specs[job.id].settings.batch]
        shares = _fair_shares({job.id: _demand(job, specs[job.id]) for job in live}, jobs[0].slots)
        # A new job takes its share as the others give it up. Until then it has a few of the spare
        # slots, and leaves the rest to the next new job.
        held = {job.id: job.open * specs[job.id].settings.first_calls for job in live}
        free, few = jobs[0].slots - sum(held.values()), jobs[0].slots // _NEWCOMERS_SHARE
        shares = {job: min(share, max(few, held[job] + free)) for job, share in shares.items()}
        hungry = False
        for job in jobs:
            spec = specs[job.id]
            self._wake(job, spec)
            hungry |= self._start_items(job, spec, self._window(job, spec, shares.get(job.id, 0)))
        return hungry

    def _wake(self, job: RunningJob, spec: JobSpec) -> None:
        woken = scheduling.wake(self._database, job.id) if job.due else []
        if "isolation" in job.waiting:
            woken += scheduling.wake_suspects(
                self._database, job.id, suspect=policy.SUSPECT_DEATHS, company=_SUSPECTS_TOGETHER
            )
        can_go_on = job.unstarted and job.waiting.keys() == {"oversized"}
        if job.due and job.unspent is not None and not (woken or can_go_on):
            scheduling.pause_at_cap(self._database, job.id, _AT_CAP.format(job=job.id))
        if not spec.settings.batch:
            self._queue.send_calls(job.id, woken)

    def _window(self, job: RunningJob, spec: JobSpec, share: int) -> int:
        """How many of the job's items may be open."""
        if job.waiting.keys() & {"budget", "isolation", "resume"}:
            return 0
        if spec.settings.batch:
            window = _BATCH_WINDOW
        else:
            width, ramp = spec.settings.first_calls, self._ramps[job.id, job.resumes]
            if not job.slots or "rate_limit" in job.waiting:
                ramp.since = time.monotonic()
                ramp.base = max(0, (job.open - job.waiting.get("rate_limit", 0)) * width)
            window = max(1, min(share, ramp.calls()) // width) if job.slots else 0
        if job.unspent is not None and job.item_ceiling:
            # No more than are sure to be finished within the cap.
            window = min(window, max(1, int(job.unspent / job.item_ceiling)))
            window += job.waiting.get("oversized", 0)
        return window

    def _start_items(self, job: RunningJob, spec: JobSpec, window: int) -> bool:
        if not job.unstarted or job.open >= window:
            return False
        room = _BATCH_ITEMS_A_TURN if spec.settings.batch else _ITEMS_A_TURN
        positions = scheduling.open_items(self._database, job.id, room=room, window=window)
        dispatches = advance(self._database, job.id, positions)
        if not spec.settings.batch:
            self._queue.send_calls(job.id, dispatches)
        return len(positions) == room or (bool(positions) and not dispatches)


def _demand(job: RunningJob, spec: JobSpec) -> int:
    calls = (job.open + job.unstarted) * spec.settings.first_calls
    return min(calls, spec.settings.max_in_flight or calls)


def _fair_shares(demands: dict[str, int], slots: int) -> dict[str, int]:
    """Equal shares of the slots. What a small job leaves goes to the larger ones."""
    shares = {}
    for served, job in enumerate(sorted(demands, key=demands.__getitem__)):
        shares[job] = min(demands[job], slots // (len(demands) - served))
        slots -= shares[job]
    return shares
