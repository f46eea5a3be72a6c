"""Asking the strategy what comes next for items whose calls have finished."""

import structlog

from tiebreak.compare import same
from tiebreak.engine.catalog import JobSpec, job_spec
from tiebreak.models import progress
from tiebreak.models.database import Database
from tiebreak.models.progress import Dispatch, NewCall, ReadyItem
from tiebreak.review.errors import NotFoundError
from tiebreak.review.strategies import decide
from tiebreak.review.verdicts import Verdict

log = structlog.get_logger()

Move = tuple[ReadyItem, list[NewCall] | Verdict]


def advance(database: Database, job: str, positions: list[int]) -> list[Dispatch]:
    """Move items on as far as they go without a model. Safe to repeat, and to race."""
    dispatches = []
    while ready := read(database, job, positions):
        spec = job_spec(database, job)
        moves = [(item, next_move(spec, item)) for item in ready]
        sent = write(database, job, moves)
        dispatches += sent
        positions = answered_from_store(spec, moves, sent)
    return dispatches


def read(database: Database, job: str, positions: list[int]) -> list[ReadyItem]:
    if not positions:
        return []
    try:
        spec = job_spec(database, job)
    except NotFoundError:
        return []
    thinking = spec.settings.share == "thinking"
    return progress.ready_items(database, job, positions, replayed=spec.replayed, thinking=thinking)


def next_move(spec: JobSpec, ready: ReadyItem) -> list[NewCall] | Verdict:
    try:
        steps = decide(spec.settings, ready.item, ready.calls, same)
        if isinstance(steps, Verdict):
            return steps
        calls = []
        for step in steps:
            request = spec.writer.request(ready.item, step)
            fingerprint = spec.writer.fingerprint(step, request)
            calls.append(
                NewCall(ready.position, step, request.model, fingerprint, spec.ceiling(request))
            )
    except Exception as error:
        # It would fail the same way every time, and hold the job open for ever.
        log.exception("a strategy failed", job=spec.id, item=ready.position)
        return Verdict("failed", error=f"Tiebreak hit a bug ({type(error).__name__}): see its log")
    return calls


def write(database: Database, job: str, moves: list[Move]) -> list[Dispatch]:
    return progress.move_on(
        database,
        job,
        [ready for ready, _ in moves],
        [call for _, move in moves if isinstance(move, list) for call in move],
        {ready.position: move for ready, move in moves if isinstance(move, Verdict)},
        reuse=job_spec(database, job).settings.reuse,
    )


def answered_from_store(spec: JobSpec, moves: list[Move], sent: list[Dispatch]) -> list[int]:
    """The items whose new calls all had stored replies, so that no callback will come."""
    if not spec.settings.reuse:
        return []
    waiting = {dispatch.position for dispatch in sent}
    asked = (ready.position for ready, move in moves if isinstance(move, list))
    return [position for position in asked if position not in waiting]
