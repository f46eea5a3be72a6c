"""What the dispatcher needs from a queue."""

from typing import Protocol

from tiebreak.models.progress import Dispatch


class Queue(Protocol):
    """A message is only a hint: one that cannot be sent is dropped, and recovery sends another."""

    def send_calls(self, job: str, dispatches: list[Dispatch]) -> None: ...

    def send_comparisons(self, job: str, positions: list[int]) -> None: ...

    def backlog(self) -> int | None:
        """How many messages are waiting, or None if the queue is out of reach."""
