"""Publishing work. Messages carry ids only: never a user's text, a model's, or a key."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import structlog
from celery import Celery, chord
from kombu.exceptions import OperationalError
from redis import RedisError

from tiebreak.models.progress import Dispatch
from tiebreak.tasks.app import QUEUE

log = structlog.get_logger()


class CeleryQueue:
    def __init__(self, app: Celery) -> None:
        self._app = app

    def send_calls(self, job: str, dispatches: list[Dispatch]) -> None:
        by_item = defaultdict(list)
        for dispatch in dispatches:
            by_item[dispatch.position].append(dispatch)
        with _tolerating_outage(job):
            for item, calls in by_item.items():
                header = [
                    self._app.signature(
                        f"tiebreak.{c.task}",
                        kwargs={"job": job, "item": item, "role": c.role, "call": c.call},
                    )
                    for c in calls
                ]
                body = self._app.signature(
                    "tiebreak.compare", kwargs={"job": job, "item": item}, immutable=True
                )
                chord(header, body, app=self._app).apply_async()

    def send_comparisons(self, job: str, positions: list[int]) -> None:
        with _tolerating_outage(job):
            for item in positions:
                self._app.send_task("tiebreak.compare", kwargs={"job": job, "item": item})

    def backlog(self) -> int | None:
        try:
            return int(self._app.backend.client.llen(QUEUE))
        except RedisError:
            return None


@contextmanager
def _tolerating_outage(job: str) -> Iterator[None]:
    try:
        yield
    except (OperationalError, RedisError) as error:
        log.warning("messages were not sent", job=job, cause=type(error).__name__)
