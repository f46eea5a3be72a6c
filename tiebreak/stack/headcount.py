"""How many workers the local stack runs: one, and more only while they are short of CPU."""

from collections.abc import Mapping
from statistics import fmean

# About as many as one dispatcher can feed.
_MOST_WORKERS = 4
# Shares of a core. Where no core is spare, no worker gets this much, so none is added.
_BUSY, _IDLE = 0.8, 0.3
_SAMPLE_SECONDS = 0.7
_IDLE_SECONDS = 30


class Headcount:
    def __init__(self) -> None:
        self.workers = 1
        self._sampled_at = self._needed_at = 0.0
        self._used: Mapping[int, float] = {}

    @property
    def names(self) -> list[str]:
        return ["worker", *(f"worker-{number}" for number in range(2, self.workers + 1))]

    def observe(self, now: float, used: Mapping[int, float]) -> None:
        """`used` has the CPU seconds so far of each worker that is ready, by process id."""
        if (seconds := now - self._sampled_at) < _SAMPLE_SECONDS:
            return
        before, self._used, self._sampled_at = self._used, used, now
        if len(used) != self.workers or used.keys() != before.keys():
            self._needed_at = now
            return
        load = fmean(used[pid] - before[pid] for pid in used) / seconds
        if load > _IDLE:
            self._needed_at = now
        if load > _BUSY:
            self.workers = min(_MOST_WORKERS, self.workers + 1)
        elif now - self._needed_at > _IDLE_SECONDS:
            self.workers = max(1, self.workers - 1)
