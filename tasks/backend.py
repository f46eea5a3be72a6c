"""The result backend, which is only there to join chords.

Celery's own join takes seven round trips a chord, to pass results on and to call back exactly
once. Our callback reads Postgres and is safe to repeat, so counting members is enough, and every
chord that a worker has just touched is counted in one round trip.
"""

from functools import cached_property
from typing import Any

from celery.backends.redis import RedisBackend

from tiebreak.engine.grouping import Grouper
from tiebreak.tasks.chords import publishing

# A set, so that a message delivered twice counts once.
_JOIN = """
local complete = {}
for index, chord in ipairs(KEYS) do
  redis.call('SADD', chord, ARGV[2 * index])
  if redis.call('SCARD', chord) == tonumber(ARGV[2 * index + 1]) then
    redis.call('DEL', chord)
    table.insert(complete, index - 1)
  else
    redis.call('EXPIRE', chord, ARGV[1])
  end
end
return complete"""


class ChordBackend(RedisBackend):  # type: ignore[misc]
    def on_chord_part_return(self, request: Any, state: str, result: object, **_: object) -> None:
        self._joins.submit(request.kwargs["job"], request)

    def set_chord_size(self, group_id: str, chord_size: int) -> None:
        """Each member carries the size, in its callback's options."""

    def apply_chord(self, *_: object, **__: object) -> None:
        """Nothing is stored until a member returns."""

    # Nobody waits on a result, and each subscription to one would leak.
    def on_task_call(self, producer: object, task_id: str) -> None:
        pass

    def add_pending_result(self, result: object, *_: object, **__: object) -> object:
        return result

    def remove_pending_result(self, result: object) -> object:
        return result

    @cached_property
    def _joins(self) -> Grouper[Any, None]:
        return Grouper(self._join)

    def _join(self, job: str, members: list[Any]) -> list[None]:
        keys = [f"tiebreak:chord:{member.group}" for member in members]
        counts = [n for m in members for n in (m.group_index, m.chord["options"]["chord_size"])]
        with publishing(self.app, job) as options:
            for index in self.client.eval(_JOIN, len(keys), *keys, self.expires, *counts):
                callback = members[index].chord
                name, kwargs = callback["task"], callback["kwargs"]
                self.app.send_task(name, kwargs=kwargs, **callback["options"], **options)
        return [None] * len(members)
