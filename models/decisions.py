"""People's decisions, which take the place of a model's verdict and keep it in the history."""

import random

from tiebreak.models.database import Database, as_json
from tiebreak.models.progress import VERDICT_COLUMNS
from tiebreak.models.tags import tags_of
from tiebreak.review.verdicts import Verdict

_DRAWS_A_QUERY = 500

# An item that is being worked on would get the model's verdict on top of the person's.
_AT_REST = """
NOT EXISTS (
    SELECT FROM jobs WHERE id = %(job)s AND state <> 'cancelled' AND (
        started < %(position)s
        OR EXISTS (SELECT FROM open_items WHERE job_id = id AND position = %(position)s)
        OR EXISTS (SELECT FROM requeued_items WHERE job_id = id AND position = %(position)s)
    )
)"""

# A cancelled job's calls in flight may still end in a verdict. Closing the item prevents that.
_DECIDE = f"""
DELETE FROM open_items WHERE job_id = %(job)s AND position = %(position)s AND {_AT_REST};
UPDATE verdicts SET current = false
WHERE job_id = %(job)s AND position = %(position)s AND current AND {_AT_REST};
INSERT INTO verdicts (job_id, position, tags, note, sampled, {VERDICT_COLUMNS})
SELECT %(job)s, %(position)s, %(tags)s, %(note)s, %(sampled)s, {VERDICT_COLUMNS}
FROM jsonb_populate_record(NULL::verdicts, %(verdict)s) WHERE {_AT_REST} RETURNING id"""

_FIRST_UNCHECKED = """
SELECT p.position FROM unnest(%(positions)s::int[]) WITH ORDINALITY p (position, rank), LATERAL (
    SELECT sampled FROM verdicts WHERE job_id = %(job)s AND position = p.position AND current
    LIMIT 1
) v WHERE NOT v.sampled ORDER BY p.rank LIMIT 1"""


def decide(
    database: Database,
    job: str,
    position: int,
    verdict: Verdict,
    *,
    note: str | None,
    sampled: bool,
) -> bool:
    """False if the item is still being worked on."""
    values = {"verdict": as_json(verdict), "tags": tags_of(job, verdict), "note": note}
    return bool(database.change(job, _DECIDE, position=position, sampled=sampled, **values))


def next_in_sample(database: Database, job: str, total: int) -> int | None:
    """The first unchecked verdict in one fixed random order of the job's items.

    The order ignores what the model said, so the checked items are a fair sample of the job.
    """
    draw = random.Random(job)
    moved: dict[int, int] = {}

    def shuffled(index: int) -> int:
        # A Fisher-Yates shuffle that is worked out only as far as it is read.
        other = draw.randrange(index, total)
        value, moved[other] = moved.get(other, other), moved.get(index, index)
        return value + 1

    for start in range(0, total, _DRAWS_A_QUERY):
        positions = [shuffled(i) for i in range(start, min(total, start + _DRAWS_A_QUERY))]
        if rows := database.run(_FIRST_UNCHECKED, job=job, positions=positions):
            return int(rows[0].position)
    return None
