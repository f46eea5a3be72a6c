"""The chord callback's work in a worker."""

from collections import defaultdict

from tiebreak.engine import advancing
from tiebreak.engine.catalog import job_spec
from tiebreak.engine.grouping import Grouper
from tiebreak.models.database import Database
from tiebreak.models.progress import Dispatch, ReadyItem


class Comparer:
    """Reads and writes are grouped. The strategy runs between them in the item's own greenlet, so
    a slow symbolic comparison holds up no other item."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._reads = Grouper(self._read)
        self._writes = Grouper(self._write)

    def run(self, job: str, position: int) -> list[Dispatch]:
        """The item's next calls, committed and in need of messages."""
        while ready := self._reads.submit(job, position):
            spec = job_spec(self._database, job)
            move = (ready, advancing.next_move(spec, ready))
            sent = self._writes.submit(job, move)
            if not advancing.answered_from_store(spec, [move], sent):
                return [] if spec.settings.batch else sent
        return []

    def _read(self, job: str, positions: list[int]) -> list[ReadyItem | None]:
        found = advancing.read(self._database, job, list(set(positions)))
        ready = {item.position: item for item in found}
        return [ready.pop(position, None) for position in positions]

    def _write(self, job: str, moves: list[advancing.Move]) -> list[list[Dispatch]]:
        # Of two callbacks for one item, the later read the newer calls.
        latest = {ready.position: (ready, move) for ready, move in moves}
        sent = defaultdict(list)
        for dispatch in advancing.write(self._database, job, list(latest.values())):
            sent[dispatch.position].append(dispatch)
        return [sent.pop(ready.position, []) for ready, _ in moves]
