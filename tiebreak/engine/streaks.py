"""Telling a fault that will hit every call from bad luck or a bad item.

A streak is a run of attempts, in the order they were started, that all failed the same way. Start
order matters: errors come back at once and replies take a minute, so in order of arrival even a few
errors look like a run.
"""

import time
from functools import lru_cache

from tiebreak.models.claims import Claim
from tiebreak.review.calls import FailureKind as Kind

_STREAK = 12
_FEWEST_CALLS = 6
_REMEMBERED = 5_000
# How long to sit out a provider that has been answering, and one that never has.
_PATIENCE_SECONDS = 600
_FIRST_CONTACT_SECONDS = 30
_LONGEST_BETWEEN_PROBES = 15

_PASSING = {Kind.UNAVAILABLE, Kind.BROKEN, Kind.TIMEOUT}
_LASTING = {Kind.INVALID, Kind.CUT_OFF, Kind.REJECTED}
_ABOUT_THE_ACCOUNT = {Kind.BAD_KEY, Kind.BAD_MODEL}

Places = tuple[int, int | None]


class _Line:
    def __init__(self) -> None:
        self._length = 0
        self._failed: dict[int, tuple[object, int]] = {}

    def join(self) -> int:
        self._length += 1
        return self._length

    def fail(self, place: int, way: object, call: int) -> bool:
        """Whether this failure is part of a streak."""
        self._failed[place] = way, call
        if len(self._failed) > _REMEMBERED:
            del self._failed[next(iter(self._failed))]
        run: list[int] = []
        for neighbour in range(place - _STREAK + 1, place + _STREAK):
            its_way, its_call = self._failed.get(neighbour, (None, 0))
            run = [*run, its_call] if its_way == way else []
            if len(run) >= _STREAK and len(set(run)) >= _FEWEST_CALLS:
                return True
        return False


class Health:
    """How one role's calls have been going in this process."""

    def __init__(self) -> None:
        self.has_answered = False
        self._in_flight = 0
        self._attempts, self._first_attempts = _Line(), _Line()
        self._outage_since: float | None = None
        self._next_probe = 0.0

    @property
    def is_open(self) -> bool:
        """In an outage, one call at a time probes, so that the rest lose no tries and no money."""
        if self._outage_since is None:
            return True
        return not self._in_flight and time.monotonic() >= self._next_probe

    def start(self, claim: Claim) -> Places:
        self._in_flight += 1
        is_first = not claim.failures.keys() & _LASTING
        return self._attempts.join(), self._first_attempts.join() if is_first else None

    def finish(self, claim: Claim, places: Places, kind: Kind | None) -> bool:
        """Whether the job should pause."""
        self._in_flight -= 1
        if kind in _PASSING:
            return self._has_waited_in_vain(self._attempts.fail(places[0], "away", claim.call))
        if kind is not Kind.LOST:
            self._outage_since = None
        if kind is None:
            self.has_answered = True
        elif kind in _LASTING:
            return places[1] is not None and self._first_attempts.fail(places[1], kind, claim.call)
        elif kind in _ABOUT_THE_ACCOUNT:
            # A call that has paused the job before may be the only one affected. It backs off
            # once after each resume, and while others are under way, so that they can show.
            before = claim.failures.get(kind, 0)
            return not before or (before % 2 == 0 and not (self.has_answered or self._in_flight))
        return kind is Kind.NO_CREDIT

    def _has_waited_in_vain(self, in_streak: bool) -> bool:
        now = time.monotonic()
        if self._outage_since is None:
            if not in_streak:
                return False
            self._outage_since = now
        lasted = now - self._outage_since
        self._next_probe = now + min(_LONGEST_BETWEEN_PROBES, 1 + lasted / 4)
        patience = _PATIENCE_SECONDS if self.has_answered else _FIRST_CONTACT_SECONDS
        return lasted > patience and not self._in_flight


def health_of(claim: Claim) -> Health:
    """Resuming a job starts it afresh."""
    return _health(claim.job, claim.step.role, claim.resumes)


@lru_cache(maxsize=1024)
def _health(job: str, role: str, resumes: int) -> Health:
    return Health()
