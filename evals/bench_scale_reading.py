"""How long a large job takes to read: its status, a trail, and a page under every filter."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any

from tiebreak.client import Job
from tiebreak.models.database import Database

_TARGET_MS = 100
_ISSUES = "jsonb_array_elements(confirmed_issues) ->> "
# Where each filter's values are stored, and values that the simulator never gives.
_FILTERS: dict[str, tuple[str, list[Any]]] = {
    "status": ("status", ["failed", "pending"]),
    "decided_by": ("decided_by", ["human"]),
    "answer": ("answer", ["no such answer"]),
    "passed": ("passed", [False]),
    "dimension": (_ISSUES + "'dimension'", ["no such dimension"]),
    "severity": (_ISSUES + "'severity'", ["critical"]),
}


def time_reads(database: Database, job: Job, stretch: int) -> Iterator[str]:
    total = job.status().total
    yield f"Reads through the client, medians of 3 (target: {_TARGET_MS} ms, text search aside)"
    yield f"  status: {_timed(job.status)[0]:.0f} ms"
    yield f"  trail: {_timed(partial(job.trail, f'invoice-{total // 2}'))[0]:.0f} ms"
    yield f"  next in the random sample: {_timed(job.next_in_sample)[0]:.0f} ms"
    yield "   first    deep    back  rows  (ms a page: from the start, on from 90%, back from 90%)"
    places: list[dict[str, Any]] = [{}, {"after": total * 9 // 10}, {"before": total * 9 // 10}]
    for filters in _filters(database, job, stretch):
        pages = [_timed(partial(job.page, **place, **filters)) for place in places]
        times = "".join(f"{ms:8.0f}" for ms, _ in pages)
        missed = "search" not in filters and any(ms > _TARGET_MS for ms, _ in pages)
        asked = " ".join(f"{name}={value!s:.30}" for name, value in filters.items())
        yield f"{times}{len(pages[0][1]):6}  {asked or 'no filter'}{'  MISSED' * missed}"


def _filters(database: Database, job: Job, stretch: int) -> Iterator[dict[str, Any]]:
    """Each filter with its commonest value, its rarest and an absent one, and then mixtures."""

    def extremes(stored: str, absent: list[Any]) -> list[Any]:
        query = f"""SELECT value FROM (
            SELECT {stored} AS value FROM verdicts WHERE job_id = %(job)s AND position <= %(end)s
        ) v WHERE value IS NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1"""
        found = [row.value for row in database.run(query, job=job.id, end=stretch)]
        return list(dict.fromkeys([*found[:1], *found[-1:], *absent]))

    yield {}
    for name, (stored, absent) in _FILTERS.items():
        yield from ({name: value} for value in extremes(stored, absent))
    scopes: list[dict[str, str]] = [{}]
    if job.settings.has_named_fields:
        scopes.append({"field": (field := job.settings.fields[0].name)})
        for name in ("decided_by", "answer"):
            values = extremes(f"fields -> '{field}' ->> '{name}'", _FILTERS[name][1])
            yield from ({"field": field, name: value} for value in values)
    for scope in scopes:
        yield from (scope | {"min_confidence": least} for least in (0.5, 0.98, 1))
        yield from (scope | {"max_confidence": most} for most in (0.9, 0.55, 0))
    # Conditions that are each common and seldom hold together are the hardest for an index.
    yield {"status": "needs_review", "decided_by": "agreement"}
    yield {"decided_by": "agreement", "max_confidence": 0.6}
    yield {"decided_by": "resolver", "min_confidence": 0.95}
    yield {"passed": True, "severity": "high"}
    yield from ({"search": words} for words in ("hours", "no such words"))


def _timed(read: Callable[[], Any]) -> tuple[float, Any]:
    """Milliseconds, and what was read. Once is enough for anything that takes over a second."""
    seconds: list[float] = []
    while len(seconds) < 3 and sum(seconds) < 1:
        started = time.perf_counter()
        result = read()
        seconds.append(time.perf_counter() - started)
    return 1000 * median(seconds), result
