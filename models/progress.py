"""Moving items on: reading what their calls said, and writing the next calls or a verdict."""

from dataclasses import dataclass, fields
from decimal import Decimal
from typing import Any, NamedTuple

from tiebreak.models import fragments as sql
from tiebreak.models.database import Database, as_json, new_token
from tiebreak.models.tags import tags_of
from tiebreak.review.calls import Finished, Step, Task
from tiebreak.review.items import Item
from tiebreak.review.verdicts import Verdict


@dataclass(frozen=True, slots=True)
class ReadyItem:
    """An open item with no unfinished call."""

    position: int
    version: int
    item: Item
    calls: list[Finished]


@dataclass(frozen=True, slots=True)
class NewCall:
    position: int
    step: Step
    model: str
    fingerprint: str
    ceiling: Decimal | None


class Dispatch(NamedTuple):
    """A committed call that needs a message."""

    position: int
    call: int
    role: str
    task: Task


_READY = f"""
SELECT o.position, o.version, {{item}} AS item, c.finished
FROM unnest(%(positions)s::int[]) p (position),
    LATERAL (
        SELECT * FROM open_items WHERE job_id = %(job)s AND position = p.position LIMIT 1
    ) o,
    LATERAL (SELECT * FROM items WHERE job_id = %(job)s AND position = p.position LIMIT 1) i,
    LATERAL (
        SELECT bool_or(c.state = 'open') AS unfinished,
            json_agg(json_build_array({sql.STEP}, a.reply, c.error, {{thinking}})) AS finished
        FROM calls c LEFT JOIN attempts a ON a.call_id = c.id AND a.token = c.answered_by
        WHERE c.job_id = %(job)s AND c.position = p.position AND c.state <> 'discarded'
    ) c
WHERE c.unfinished IS NOT TRUE"""

_TAKE = """
UPDATE open_items o SET version = %(version)s
WHERE o.job_id = %(job)s AND o.position = ANY (%(positions)s::int[])
    AND o.version = (%(seen)s::bigint[])[array_position(%(positions)s::int[], o.position)]"""

_TAKEN = """(
    SELECT position FROM open_items
    WHERE job_id = %(job)s AND position = ANY (%(positions)s::int[]) AND version = %(version)s
)"""
_IS_TAKEN = f"= ANY (ARRAY {_TAKEN})"

# The conflict is a retry: the call failed, or what it read has changed. Its attempts stay.
_ADD_CALLS = f"""
WITH wanted AS (
    SELECT * FROM jsonb_to_recordset(%(calls)s) r (
        position int, step jsonb, model text, fingerprint uuid, ceiling numeric
    ) WHERE position {_IS_TAKEN}
), added AS (
    INSERT INTO calls (job_id, position, role, round, task, brief, subjects, model, fingerprint)
    SELECT %(job)s, position, step ->> 'role', (step -> 'round')::int, step ->> 'task',
        step ->> 'brief', step -> 'subjects', model, fingerprint
    FROM wanted
    ON CONFLICT ON CONSTRAINT calls_step DO UPDATE
    SET brief = excluded.brief, subjects = excluded.subjects, fingerprint = excluded.fingerprint,
        state = 'open', answered_by = NULL, error = NULL
    RETURNING id, position, fingerprint
), ceilings AS (
    SELECT jsonb_object_agg(fingerprint, ceiling) AS by_fingerprint FROM wanted
)
INSERT INTO open_calls (call_id, job_id, position, ceiling)
SELECT id, %(job)s, position, ((SELECT * FROM ceilings) ->> fingerprint::text)::numeric FROM added
ON CONFLICT DO NOTHING"""

_OPEN_CALLS = f"c.job_id = %(job)s AND c.position {_IS_TAKEN} AND c.state = 'open'"

_REUSE = f"""
WITH found AS (
    SELECT c.id, earlier.* FROM calls c, LATERAL (
        SELECT a.reply, a.thinking
        FROM calls e JOIN attempts a ON a.call_id = e.id AND a.token = e.answered_by
        WHERE e.fingerprint = c.fingerprint LIMIT 1
    ) earlier
    WHERE {_OPEN_CALLS}
), copied AS (
    INSERT INTO attempts (call_id, token, outcome, reply, thinking, cost_usd)
    SELECT id, %(version)s, 'reused', reply, thinking, 0 FROM found
), answered AS (
    UPDATE calls SET state = 'done', answered_by = %(version)s
    WHERE id = ANY (ARRAY (SELECT id FROM found))
)
DELETE FROM open_calls WHERE call_id = ANY (ARRAY (SELECT id FROM found))"""

_VERDICT_FIELDS = [field.name for field in fields(Verdict)]
VERDICT_COLUMNS = ", ".join(_VERDICT_FIELDS)

_RETIRE_VERDICTS = f"""
UPDATE verdicts SET current = false
WHERE job_id = %(job)s AND current AND position = ANY (%(ended)s::int[]) AND position {_IS_TAKEN}"""

_ADD_VERDICTS = f"""
INSERT INTO verdicts (job_id, position, tags, {VERDICT_COLUMNS})
SELECT %(job)s, r.position, r.tags, {VERDICT_COLUMNS}
FROM jsonb_to_recordset(%(verdicts)s) r (position int, tags text[], verdict jsonb),
    LATERAL (SELECT {VERDICT_COLUMNS} FROM jsonb_populate_record(NULL::verdicts, r.verdict)) v
WHERE r.position {_IS_TAKEN}"""

_CLOSE_ITEMS = """
WITH closed AS (
    DELETE FROM open_items
    WHERE job_id = %(job)s AND position = ANY (%(ended)s::int[]) AND version = %(version)s
    RETURNING 1
)
UPDATE jobs SET open = open - (SELECT count(*) FROM closed) WHERE id = %(job)s"""

FINISH_JOB = """
UPDATE jobs SET state = 'done', reason = NULL, finished_at = now()
WHERE id = %(job)s AND finished_at IS NULL AND started = total AND open = 0 AND requeued = 0"""

_DISPATCHES = (
    f"SELECT c.position, c.id, c.role, c.task FROM calls c WHERE {_OPEN_CALLS} ORDER BY c.id"
)


def ready_items(
    database: Database, job: str, positions: list[int], *, replayed: bool, thinking: bool
) -> list[ReadyItem]:
    query = _READY.format(
        item=sql.item_columns(replayed=replayed), thinking="a.thinking" if thinking else "null"
    )
    return [
        ReadyItem(
            row.position,
            row.version,
            sql.read_item(row.item),
            [
                Finished(sql.read_step(step), reply, error, thought or "")
                for step, reply, error, thought in row.finished or ()
            ],
        )
        for row in database.run(query, job=job, positions=sql.numbers(positions))
    ]


def move_on(
    database: Database,
    job: str,
    read: list[ReadyItem],
    calls: list[NewCall],
    verdicts: dict[int, Verdict],
    *,
    reuse: bool,
) -> list[Dispatch]:
    """Store what comes next for the items that nobody else has moved on since they were read."""
    statements = [_TAKE]
    values: dict[str, Any] = {
        "version": new_token(),
        "positions": sql.numbers([ready.position for ready in read]),
        "seen": sql.numbers([ready.version for ready in read]),
    }
    if verdicts:
        statements += [_RETIRE_VERDICTS, _ADD_VERDICTS, _CLOSE_ITEMS, FINISH_JOB]
        values["ended"] = sql.numbers(list(verdicts))
        values["verdicts"] = as_json(
            [
                {"position": position, "tags": tags_of(job, verdict), "verdict": verdict}
                for position, verdict in verdicts.items()
            ]
        )
    if calls:
        statements += [_ADD_CALLS, *([_REUSE] if reuse else []), _DISPATCHES]
        values["calls"] = as_json(calls)
    return [Dispatch(*row) for row in database.change(job, *statements, **values)]
