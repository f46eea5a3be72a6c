"""Totals over all jobs, for monitoring. None of them reads a table that grows with the items."""

from dataclasses import dataclass
from decimal import Decimal

from tiebreak.models.database import Database

_COUNTS = """
SELECT 'jobs' AS kind, state AS label, count(*) FROM jobs GROUP BY state
UNION ALL
SELECT 'items', state, sum(total - started + open + requeued) FROM jobs
WHERE finished_at IS NULL GROUP BY state
UNION ALL
SELECT 'calls', c.state, count(*) FROM open_calls c JOIN jobs j ON j.id = c.job_id
WHERE j.state = 'running' OR c.state = 'running' GROUP BY c.state
UNION ALL
SELECT 'processes', kind, count(*) FROM workers WHERE alive_until > now() GROUP BY kind"""

_USAGE = """
SELECT j.settings ->> 'mode' = 'live' AS live, model, sum(calls) AS calls,
    sum(unpriced) AS unpriced, sum(input_tokens)::bigint AS input_tokens,
    sum(output_tokens)::bigint AS output_tokens, sum(cost_usd) AS cost_usd
FROM role_usage u JOIN jobs j ON j.id = u.job_id GROUP BY 1, 2 ORDER BY 1, 2"""


@dataclass(frozen=True, slots=True)
class ModelUsage:
    live: bool
    model: str
    calls: int
    # Calls that `cost_usd` leaves out, because the model's price is unknown.
    unpriced: int
    input_tokens: int
    output_tokens: int
    cost_usd: Decimal


def counts(database: Database) -> dict[tuple[str, str], int]:
    """Jobs, unfinished items and unfinished calls by state, and live processes by kind."""
    return {(kind, label): int(count) for kind, label, count in database.run(_COUNTS)}


def usage(database: Database) -> list[ModelUsage]:
    return [ModelUsage(*row) for row in database.run(_USAGE)]
