"""A handle on one stored job."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, TypedDict, Unpack

from tiebreak.models import decisions, jobs, summaries, trails, verdicts
from tiebreak.models.database import Database
from tiebreak.models.fragments import STOPPED_CHANNEL
from tiebreak.models.summaries import Summary
from tiebreak.models.trails import Trail
from tiebreak.models.verdicts import VerdictFilter, VerdictRow
from tiebreak.options import Money, Submission, parse
from tiebreak.review.errors import InputError, NotFoundError, ServiceError
from tiebreak.review.overrule import human_verdict
from tiebreak.review.text import storable
from tiebreak.review.verdicts import Verdict
from tiebreak.services import LocalServices, OwnServers

if TYPE_CHECKING:
    import pandas

_POLL_SECONDS = 0.5
_POLLS_A_CHECK = 10
_LONGEST_OUTAGE_SECONDS = 600
_FIRST_PAGE, _LARGEST_PAGE = 100, 2_000
_PAGE_CHARACTERS = 10_000_000


class Filters(TypedDict, total=False):
    """See `VerdictFilter`."""

    status: str | None
    decided_by: str | None
    answer: str | None
    min_confidence: float | None
    max_confidence: float | None
    field: str | None
    passed: bool | None
    dimension: str | None
    severity: str | None
    search: str | None


class Job:
    def __init__(self, services: OwnServers | LocalServices, job_id: str) -> None:
        self._services = services
        self.id = job_id
        self.settings, self.metadata_columns = jobs.describe(self._database, job_id)

    def __repr__(self) -> str:
        return f"<Job {self.id}: {self.settings.strategy}, {self.settings.mode}>"

    @property
    def _database(self) -> Database:
        return self._services.database()

    def status(self) -> Summary:
        return self._status(self._database)

    def wait(
        self, *, progress: bool | Callable[[Summary], object] = False, timeout: float | None = None
    ) -> Summary:
        """Return once the job is done, paused or cancelled, or raise TimeoutError.

        `progress` draws a progress bar, or is a function that gets each new summary.
        """
        if progress is True:
            from tiebreak.reports.progress import show_progress

            with show_progress() as update:
                return self.wait(progress=update, timeout=timeout)
        started = time.monotonic()
        for summary in self._watch():
            if progress:
                progress(summary)
            if summary.state != "running":
                break
            if timeout is not None and time.monotonic() - started > timeout:
                raise TimeoutError(f"Job {self.id} is still running after {timeout:g} s.")
        return summary

    def page(
        self,
        *,
        after: int = 0,
        before: int | None = None,
        limit: int = 50,
        **filters: Unpack[Filters],
    ) -> list[VerdictRow]:
        """Verdicts in input order, after or just before the row whose `position` is given."""
        wanted = parse(VerdictFilter, filters)
        names = [field.name for field in self.settings.fields]
        if wanted.field and wanted.field not in names:
            raise InputError(f"This job's fields are: {', '.join(names)}.")
        if not self.settings.has_named_fields:
            wanted = wanted.model_copy(update={"field": None})
        return verdicts.page(
            self._database, self.id, wanted, after=after, before=before, limit=limit
        )

    def verdicts(self, **filters: Unpack[Filters]) -> Iterator[VerdictRow]:
        """Every matching verdict in input order, streamed."""
        for rows in self._pages(filters):
            yield from rows

    def dataframe(self, **filters: Unpack[Filters]) -> "pandas.DataFrame":
        from tiebreak.reports.frames import to_dataframe

        return to_dataframe(self.verdicts(**filters), self.settings, self.metadata_columns)

    def trail(self, item: str) -> Trail:
        """Every call, attempt and verdict of the item with this id."""
        return self.trail_at(trails.position_of(self._database, self.id, str(item)))

    def trail_at(self, position: int) -> Trail:
        """The same for the item at this place in the input, counted from 1."""
        if not (0 < position < 2**31 and (found := self._trails([position]))):
            raise NotFoundError(f"Job {self.id} has no item number {position}.")
        return found[0]

    def trails(self, **filters: Unpack[Filters]) -> Iterator[Trail]:
        for rows in self._pages(filters):
            yield from self._trails([row.position for row in rows])

    def pause(self, reason: str = "Paused on request.") -> None:
        """Start no more calls. Those in flight are still recorded."""
        self._refuse_if("done", "cancelled")
        jobs.pause(self._database, self.id, f"{reason} Go on with `tiebreak resume {self.id}`.")

    def resume(self, *, max_cost: Money | None = None) -> None:
        """`max_cost` is a new cap on the whole job, including what it has spent."""
        state = self._refuse_if("cancelled")
        self._set_cap(max_cost)
        if state != "done":
            self._services.prepare(self.settings, self.id)
            jobs.resume(self._database, self.id)

    def retry(self, *, max_cost: Money | None = None) -> int:
        """Run the failed calls again, keeping the good ones. Returns the number of items."""
        self._refuse_if("cancelled")
        self._set_cap(max_cost)
        self._services.prepare(self.settings, self.id)
        return jobs.retry(self._database, self.id)

    def cancel(self) -> None:
        """Stop for good, keeping the results so far."""
        self._refuse_if("done")
        jobs.cancel(self._database, self.id)

    def delete(self) -> None:
        """Stop the job, and erase its items, replies and verdicts."""
        jobs.cancel(self._database, self.id)
        jobs.delete(self._database, self.id)

    def decide(
        self,
        item: str,
        *,
        answer: str | Mapping[str, str] | None = None,
        passed: bool | None = None,
        note: str | None = None,
        sampled: bool = False,
    ) -> None:
        """Record a person's decision. With neither `answer` nor `passed`, confirm the verdict.

        Set `sampled` for an item from `next_in_sample`, so that calibration may use it.
        """
        trail = self.trail(item)
        current = trail.history[-1].verdict if trail.history else Verdict("failed")
        if not decisions.decide(
            self._database,
            self.id,
            trail.row.position,
            human_verdict(self.settings, current, answer, passed),
            note=storable(note) if note else None,
            sampled=sampled or trail.row.sampled,
        ):
            raise InputError("That item is still being worked on. Decide it once it has a verdict.")

    def next_in_sample(self) -> Trail | None:
        """The next verdict for a person to check, in a fixed random order."""
        position = decisions.next_in_sample(self._database, self.id, self.status().total)
        return self.trail_at(position) if position else None

    def _status(self, database: Database) -> Summary:
        if not (summary := summaries.summary(database, self.id)):
            raise NotFoundError(f"Job {self.id} has been deleted.")
        return summary

    def _watch(self) -> Iterator[Summary]:
        """The job's summary twice a second and the moment it stops, through any short outage."""
        database = self._database
        yield self._status(database)
        last_heard = time.monotonic()
        while True:
            self._services.keep_working(self.settings)
            try:
                with database.listening(STOPPED_CHANNEL) as sleep:
                    for _ in range(_POLLS_A_CHECK):
                        yield self._status(database)
                        last_heard = time.monotonic()
                        sleep(_POLL_SECONDS)
            except ServiceError:
                if time.monotonic() - last_heard > _LONGEST_OUTAGE_SECONDS:
                    raise
                time.sleep(_POLL_SECONDS)

    def _pages(self, filters: Filters) -> Iterator[list[VerdictRow]]:
        after, limit = 0, _FIRST_PAGE
        while rows := self.page(after=after, limit=limit, **filters):
            yield rows
            if len(rows) < limit:
                return
            # Long documents get shorter pages.
            size = sum(
                len(row.question or row.output or "") + len(row.context or "") for row in rows
            )
            limit = max(10, min(_LARGEST_PAGE, _PAGE_CHARACTERS * len(rows) // (size + 1)))
            after = rows[-1].position

    def _trails(self, positions: list[int]) -> list[Trail]:
        return trails.trails_at(self._database, self.id, positions)

    def _set_cap(self, max_cost: Money | None) -> None:
        cap = parse(Submission, {"max_cost": max_cost}).max_cost
        if cap and not jobs.set_cap(self._database, self.id, cap):
            raise InputError("This job has a model with no known price, so it cannot have a cap.")

    def _refuse_if(self, *states: str) -> str:
        if (state := self.status().state) in states:
            hint = " Run its file again with --reuse to go on." if state == "cancelled" else ""
            raise InputError(f"Job {self.id} is already {state}.{hint}")
        return state
