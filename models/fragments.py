"""SQL that several statements share."""

from typing import Any

import orjson

from tiebreak.review.calls import Step
from tiebreak.review.items import Item

LEASE_SECONDS = 15
NEW_LEASE = f"now() + interval '{LEASE_SECONDS} seconds'"

SPENT = "(SELECT coalesce(sum(cost_usd), 0) FROM role_usage WHERE job_id = jobs.id)"
RESERVED = """(
    SELECT coalesce(sum(ceiling), 0) FROM open_calls WHERE job_id = jobs.id AND state = 'running'
)"""
# Null without a cap, and then the sums are not worked out.
HEADROOM = f"CASE WHEN max_cost IS NOT NULL THEN max_cost - {SPENT} - {RESERVED} END"

ITEM = "json_build_array(i.id, i.question, i.output, i.prompt, i.context, i.problem, {samples})"
STEP = "json_build_array(c.role, c.task, c.round, c.brief, c.subjects)"

WORK_CHANNEL = "tiebreak"
STOPPED_CHANNEL = "tiebreak_stopped"
WAKE_DISPATCHER = f"NOTIFY {WORK_CHANNEL}"


def item_columns(*, replayed: bool) -> str:
    """What the work may know of an item: no reference, and no metadata but recorded samples."""
    return ITEM.format(samples="i.metadata -> 'samples'" if replayed else "null")


def read_item(columns: list[str]) -> Item:
    key, question, output, prompt, context, problem, samples = columns
    return Item(key, question, output, prompt, context, None, {"samples": samples}, problem)


def read_step(columns: list[Any]) -> Step:
    role, task, number, brief, subjects = columns
    return Step(role, task, number, brief, tuple(subjects))


def numbers(values: list[int]) -> str:
    """An array literal. Much quicker than having the driver adapt a list."""
    return "{" + orjson.dumps(values).decode()[1:-1] + "}"
