"""The result backend, which is only there to count chords."""

from typing import Any

from celery.backends.redis import RedisBackend


class ChordBackend(RedisBackend):  # type: ignore[misc]
    """Nobody waits on a result, so it does not subscribe to them. Each subscription would leak."""

    def on_task_call(self, producer: Any, task_id: str) -> None:
        pass

    def add_pending_result(
        self, result: Any, weak: bool = False, start_drainer: bool = True
    ) -> Any:
        return result

    def remove_pending_result(self, result: Any) -> Any:
        return result
