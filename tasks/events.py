"""Task events for Flower, sent a few times a second instead of three times a task."""

from typing import Any

import gevent
from celery.events.dispatcher import EventDispatcher

_GATHER_SECONDS = 0.25


class GatheringDispatcher(EventDispatcher):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs |= {"buffer_group": ["task"], "buffer_limit": 10_000, "on_send_buffered": self._soon}
        super().__init__(*args, **kwargs)
        self._is_due = False

    def _soon(self) -> None:
        if not self._is_due:
            self._is_due = True
            gevent.spawn_later(_GATHER_SECONDS, self._send)

    def _send(self) -> None:
        self._is_due = False
        self.flush()
