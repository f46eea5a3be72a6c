"""Running an eval's jobs on one budget, and finding those that have been paid for already."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

import orjson

from tiebreak.client import Client, Job, Plan
from tiebreak.plan import CONFIRM_ABOVE_USD
from tiebreak.review.errors import InputError, TiebreakError
from tiebreak.review.items import Item
from tiebreak.review.settings import JobSettings

_POLL_SECONDS = 0.5


class StoppedError(TiebreakError):
    """One of an eval's jobs stopped before its end, so nothing was scored."""


@dataclass(frozen=True, slots=True)
class Face:
    """How an eval reaches the person who runs it."""

    # Raises unless this many dollars may be spent.
    confirm: Callable[[Decimal], object]
    say: Callable[[str], object]
    wait: Callable[[Job], object]


class Runner:
    """The cap counts what the eval's jobs spent before, so running it again never doubles it."""

    def __init__(self, client: Client, face: Face, max_cost: Decimal | None) -> None:
        self.client = client
        self.face = face
        self.max_cost = max_cost
        self._jobs: dict[str, Job] = {}
        self._expected = Decimal()
        self._confirmed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        """An eval that ends early leaves nothing spending."""
        if failure:
            self._pause_all("Its eval stopped.")

    def run(
        self,
        plans: Sequence[tuple[str, Plan]],
        later_usd: Decimal = Decimal(),
        later: JobSettings | None = None,
    ) -> list[Job]:
        """Each plan's finished job. None starts unless the `later` job could run as well."""
        distinct = {plan.digest: (name, plan) for name, plan in plans}
        to_run = [(name, plan) for name, plan in distinct.values() if not self._find(name, plan)]
        for _, plan in to_run:
            self.client.services.prepare(plan.settings)
        if to_run and later:
            self.client.services.prepare(later)
        self._confirm([plan for _, plan in to_run], later_usd)

        if self.max_cost is None:
            for job in [self._start(name, plan) for name, plan in to_run]:
                self.finish(job)
        else:
            # One at a time, each under whatever the others have left.
            self._hold_still()
            for name, plan in to_run:
                self.finish(self._start(name, plan))
        return [self._jobs[plan.digest] for _, plan in plans]

    def finish(self, job: Job) -> None:
        if job.status().state == "running":
            self.face.wait(job)
        if (summary := job.status()).state == "done":
            return
        lines = [f"Job {job.id} is {summary.state}, so nothing was scored. {summary.reason or ''}"]
        if job in self._jobs.values():
            lines.append(
                "Or run this command again, with a higher --max-cost if it met the cap. "
                "Finished work is not paid for twice."
            )
        raise StoppedError("\n".join(lines))

    def _find(self, name: str, plan: Plan) -> bool:
        """Whether the plan's job is done already."""
        twin = self._jobs.get(plan.digest) or self.client.twin(plan)
        # A job that takes others' replies does not show what its set-up costs.
        if twin is None or (twin.settings.reuse and _hides_cost(twin)):
            return False
        self._jobs[plan.digest] = twin
        if done := twin.status().state == "done":
            self.face.say(f"{name}: job {twin.id} is done already, and costs nothing more.")
        return done

    def _confirm(self, plans: list[Plan], later: Decimal) -> None:
        for plan in plans:
            twin = self._jobs.get(plan.digest)
            left = twin.status().remaining if twin else plan.total
            self._expected += plan.estimate.presumed * left / plan.total
        # The judge's estimate alone asks nothing: its jobs may turn out to be done as well.
        live = any(plan.settings.mode == "live" for plan in plans)
        unbounded = live and self.max_cost is None and not self._confirmed
        if unbounded and self._expected + later > CONFIRM_ABOVE_USD:
            self.face.confirm(self._expected + later)
            self._confirmed = True

    def _hold_still(self) -> None:
        """Pause jobs left running, so that what they have spent is known."""
        self._pause_all("Waiting for its turn in an eval.")
        while any(job.status().in_flight for job in self._jobs.values()):
            time.sleep(_POLL_SECONDS)

    def _pause_all(self, reason: str) -> None:
        for job in self._jobs.values():
            if job.status().state == "running":
                with suppress(InputError):  # It may finish first.
                    job.pause(reason)

    def _start(self, name: str, plan: Plan) -> Job:
        job = self._jobs.get(plan.digest)
        if self.max_cost is not None:
            others = [other.status() for other in self._jobs.values() if other is not job]
            left = self.max_cost - sum(summary.cost_usd or 0 for summary in others)
            if left <= 0:
                raise StoppedError(
                    f"The eval has spent its cap of ${self.max_cost} before {name}. Run it again "
                    "with a higher --max-cost. Finished work is not paid for twice."
                )
            plan.max_cost = left
        if job:
            job.resume(max_cost=plan.max_cost)
        else:
            job = self.client.start(plan, yes=True, name=f"{plan.name} ({name})")
            self._jobs[plan.digest] = job
        self.face.say(f"{name}: job {job.id}")
        return job


def items_of(plan: Plan) -> Iterator[Item]:
    for item_id, question, output, prompt, context, reference, metadata, problem in plan.rows():
        texts = (question, output, prompt, context, reference)
        yield Item(item_id or "", *texts, orjson.loads(metadata or "{}"), problem)


def _hides_cost(job: Job) -> bool:
    summary = job.status()
    return summary.state != "done" or summary.reused > 0
