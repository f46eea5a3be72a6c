"""Telling a fault that will hit every call from bad luck or a bad item.

A streak is a run of calls, in the order they were started, whose first attempts all failed the
same way. Start order matters: errors come back at once and replies take a minute, so in order of
arrival even a few errors look like a run.
"""

import time
from enum import Enum, auto
from functools import lru_cache

from tiebreak.models.claims import Claim
from tiebreak.review.calls import FailureKind as Kind

STREAK = 12
# How long to sit out a provider that has been answering, and one that never has.
_PATIENCE_SECONDS = 600
_FIRST_CONTACT_SECONDS = 30
_REMEMBERED = 5_000

_PASSING = (Kind.UNAVAILABLE, Kind.BROKEN, Kind.TIMEOUT)
_LASTING = (Kind.INVALID, Kind.CUT_OFF, Kind.REJECTED)


class Trouble(Enum):
    NONE = auto()
    OUTAGE = auto()
    STOP = auto()


class Streak:
    def __init__(self) -> None:
        self._started = 0
        self._failed: dict[int, Kind] = {}
        self._has_answered = False
        self._outage_since: float | None = None

    def start(self, claim: Claim) -> int | None:
        """The call's place in line, or None if it has failed before."""
        if claim.failures.keys() & {*_PASSING, *_LASTING}:
            return None
        self._started += 1
        return self._started

    def finish(self, place: int | None, kind: Kind | None) -> Trouble:
        if kind is None:
            self._has_answered, self._outage_since = True, None
            return Trouble.NONE
        in_streak = place is not None and kind in (*_PASSING, *_LASTING) and self._add(place, kind)
        if kind not in _PASSING:
            return Trouble.STOP if in_streak else Trouble.NONE
        if in_streak and self._outage_since is None:
            self._outage_since = time.monotonic()
        if self._outage_since is None:
            return Trouble.NONE
        patience = _PATIENCE_SECONDS if self._has_answered else _FIRST_CONTACT_SECONDS
        return Trouble.STOP if time.monotonic() - self._outage_since > patience else Trouble.OUTAGE

    def _add(self, place: int, kind: Kind) -> bool:
        self._failed[place] = kind
        if len(self._failed) > _REMEMBERED:
            del self._failed[next(iter(self._failed))]
        run = 0
        for neighbour in range(place - STREAK + 1, place + STREAK):
            run = run + 1 if self._failed.get(neighbour) is kind else 0
            if run == STREAK:
                return True
        return False


@lru_cache(maxsize=1024)
def streak_of(job: str, role: str, resumes: int) -> Streak:
    """This process's view of one role's calls. Resuming a job starts it afresh."""
    return Streak()
