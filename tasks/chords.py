"""Publishing work. Messages carry ids only: never a user's text, a model's, or a key."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import structlog
from celery import Celery, group
from celery.canvas import Signature
from kombu.exceptions import OperationalError
from redis import RedisError

from tiebreak.models.progress import Dispatch
from tiebreak.tasks.app import QUEUE

log = structlog.get_logger()

COMPARE = "tiebreak.compare"


def task_name(task: str) -> str:
    return f"tiebreak.{task}"


class CeleryQueue:
    def __init__(self, app: Celery) -> None:
        self._app = app

    def send_calls(self, job: str, dispatches: list[Dispatch]) -> None:
        """An item's calls go out as a group, in a chord whose callback compares them."""
        if not dispatches:
            return
        by_item = defaultdict(list)
        for dispatch in dispatches:
            by_item[dispatch.position].append(dispatch)
        with publishing(self._app, job) as options:
            for item, calls in by_item.items():
                ids = {"job": job, "item": item}
                members = [
                    self._signature(task_name(call.task), ids, role=call.role, call=call.call)
                    for call in calls
                ]
                callback = self._signature(COMPARE, ids).set(chord_size=len(members))
                # What `chord(header, callback)` sends, but through this batch's producer.
                group(members, app=self._app).apply_async(chord=callback, **options)

    def send_comparisons(self, job: str, positions: list[int]) -> None:
        with publishing(self._app, job) as options:
            for item in positions:
                self._signature(COMPARE, {"job": job, "item": item}).apply_async(**options)

    def backlog(self) -> int | None:
        try:
            return int(self._app.backend.client.llen(QUEUE))
        except RedisError:
            return None

    def _signature(self, name: str, ids: dict[str, Any], **more: object) -> Any:
        kwargs = ids | more
        shown = {"argsrepr": "()", "kwargsrepr": repr(kwargs)}
        return Signature(name, (), kwargs, shown, immutable=True, app=self._app)


@contextmanager
def publishing(app: Celery, job: str) -> Iterator[dict[str, Any]]:
    """Options under which messages leave in one round trip or, if Redis is away, not at all."""
    try:
        with app.producer_or_acquire() as producer, producer.batch():
            # A Redis list needs no declaring.
            yield {"producer": producer, "declare": [], "ignore_result": True}
    except (OperationalError, RedisError) as error:
        log.warning("messages were not sent", job=job, cause=type(error).__name__)
