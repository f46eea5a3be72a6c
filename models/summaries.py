"""Where jobs stand, read from counters that cost the same at any size."""

from dataclasses import asdict, dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from tiebreak.models.database import Database
from tiebreak.review.settings import Mode, Strategy

JobState = Literal["running", "paused", "done", "cancelled"]


@dataclass(frozen=True, slots=True)
class RoleUsage:
    role: str
    model: str
    calls: int
    reused: int
    input_tokens: int
    output_tokens: int
    cost_usd: Decimal | None


@dataclass(frozen=True, slots=True)
class Summary:
    id: str
    name: str
    state: JobState
    # Why the job is paused or, while it runs, what it is waiting for.
    reason: str | None
    mode: Mode
    strategy: Strategy
    total: int
    decided: int
    needs_review: int
    failed: int
    # Items with no verdict yet, and items being retried.
    remaining: int
    passed: int
    not_passed: int
    # Among items with a second opinion: solvers differed, or a critic raised a flag.
    disagreement_rate: float | None
    decided_by: dict[str, int]
    # Verdicts in each tenth of confidence, from the lowest.
    confidence: list[int]
    in_flight: int
    # Attempts that were, or may have been, charged for.
    calls: int
    reused: int
    input_tokens: int
    output_tokens: int
    # None when any model's price is unknown. It includes the unconfirmed amount.
    cost_usd: Decimal | None
    unconfirmed_calls: int
    unconfirmed_usd: Decimal
    max_cost: Decimal | None
    roles: list[RoleUsage]
    sampled_from: int | None
    created_at: datetime
    finished_at: datetime | None

    def to_json(self) -> dict[str, Any]:
        return asdict(self, dict_factory=lambda pairs: {k: plain(v) for k, v in pairs})


def plain(value: Any) -> Any:
    """A value as JSON holds it."""
    if isinstance(value, Decimal):
        return float(value)
    return value.isoformat() if isinstance(value, datetime) else value


_SUMMARIES = """
SELECT j.*, j.settings ->> 'mode' AS mode, j.settings ->> 'strategy' AS strategy,
    (SELECT json_agg(json_build_array(facet, value, count)) FROM verdict_counts
     WHERE job_id = j.id AND count > 0) AS counts,
    (SELECT json_agg(to_jsonb(u) || jsonb_build_object(
        'cost_usd', cost_usd::text, 'unconfirmed_usd', unconfirmed_usd::text) ORDER BY role)
     FROM role_usage u WHERE job_id = j.id) AS usage,
    (SELECT json_agg(w) FROM (
        SELECT coalesce(waiting_for, CASE WHEN batch_id IS NULL THEN state ELSE 'batch' END) AS why,
            count(*), max(last_error) AS error,
            ceil(extract(epoch FROM min(not_before) - now())) AS seconds
        FROM open_calls WHERE job_id = j.id GROUP BY 1 ORDER BY 2 DESC
    ) w) AS calls,
    ARRAY (SELECT DISTINCT kind FROM workers WHERE alive_until > now()) AS processes,
    now() - created_at > interval '10 seconds' AS settled
FROM (SELECT * FROM jobs WHERE {which} ORDER BY created_at DESC LIMIT %(limit)s) j
ORDER BY created_at DESC"""

_WAITS = {
    "rate_limit": "for the rate limit",
    "retry": "to be tried again",
    "budget": "for room under the cost cap",
    "isolation": "to run apart, after workers died with them in flight",
    "batch": "for the provider to finish a batch",
}


def summary(database: Database, job: str) -> Summary | None:
    rows = database.run(_SUMMARIES.format(which="id = %(job)s"), job=job, limit=1)
    return _summary(rows[0]) if rows else None


def summaries(database: Database, *, limit: int | None, before: str | None) -> list[Summary]:
    """The newest jobs, or those older than the job `before`."""
    older = "created_at < (SELECT created_at FROM jobs WHERE id = %(before)s)"
    query = _SUMMARIES.format(which=older if before else "true")
    return [_summary(row) for row in database.run(query, limit=limit, before=before)]


def _summary(job: Any) -> Summary:
    facets: dict[str, dict[str, int]] = {}
    for facet, value, count in job.counts or ():
        facets.setdefault(facet, {})[value] = count

    def counted(facet: str, value: object) -> int:
        return facets.get(facet, {}).get(str(value), 0)

    usage = job.usage or []
    roles = [
        RoleUsage(
            role=row["role"],
            model=row["model"],
            calls=row["calls"],
            reused=row["reused"],
            input_tokens=row["input_tokens"],
            output_tokens=row["output_tokens"],
            cost_usd=None if row["unpriced"] else Decimal(row["cost_usd"]),
        )
        for row in usage
    ]
    costs = [role.cost_usd for role in roles if role.cost_usd is not None]
    compared = sum(facets.get("disagreed", {}).values())
    calls = job.calls or []
    return Summary(
        id=job.id,
        name=job.name,
        state=job.state,
        reason=_why_waiting(job, calls) if job.state == "running" else job.reason,
        mode=job.mode,
        strategy=job.strategy,
        total=job.total,
        decided=counted("status", "decided"),
        needs_review=counted("status", "needs_review"),
        failed=counted("status", "failed"),
        remaining=job.total - job.started + job.open + job.requeued,
        passed=counted("passed", "true"),
        not_passed=counted("passed", "false"),
        disagreement_rate=counted("disagreed", "true") / compared if compared else None,
        decided_by=facets.get("decided_by", {}),
        confidence=[counted("confidence", tenth) for tenth in range(10)],
        in_flight=sum(group["count"] for group in calls if group["why"] in ("running", "batch")),
        calls=sum(role.calls for role in roles),
        reused=sum(role.reused for role in roles),
        input_tokens=sum(role.input_tokens for role in roles),
        output_tokens=sum(role.output_tokens for role in roles),
        cost_usd=sum(costs, Decimal()) if len(costs) == len(roles) else None,
        unconfirmed_calls=sum(row["unconfirmed"] for row in usage),
        unconfirmed_usd=sum((Decimal(row["unconfirmed_usd"]) for row in usage), Decimal()),
        max_cost=job.max_cost,
        roles=roles,
        sampled_from=job.sampled_from,
        created_at=job.created_at,
        finished_at=job.finished_at,
    )


def _why_waiting(job: Any, calls: list[dict[str, Any]]) -> str | None:
    missing = [kind for kind in ("worker", "dispatcher") if kind not in job.processes]
    if missing and job.settled:
        return (
            f"Waiting for a {' and a '.join(missing)} to start. If none does, run `tiebreak up`, "
            f"or in a deployment `tiebreak {missing[0]}`."
        )
    reasons = []
    for group in calls:
        if wait := _WAITS.get(group["why"]):
            count = group["count"]
            text = f"{count:,} {'call waits' if count == 1 else 'calls wait'} {wait}"
            if (group["seconds"] or 0) > 0:
                text += f", the next in {group['seconds']:.0f} s"
            if group["why"] in ("retry", "rate_limit") and group["error"]:
                text += f" ({group['error']})"
            reasons.append(text)
    return "; ".join(reasons) or None
