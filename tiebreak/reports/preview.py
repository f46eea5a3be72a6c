"""What a job will read, who will see it and what it may cost, before it starts."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from tiebreak.estimate import Estimate
from tiebreak.models.summaries import plain
from tiebreak.plan import Plan
from tiebreak.reports.wording import UNKNOWN, count, mode_notice, money, one_line

_VENDORS = {
    "anthropic": "Anthropic",
    "openai": "OpenAI",
    "gemini": "Google",
    "local": "Your own server",
}


def describe_plan(plan: Plan, *, with_readers: bool) -> Iterator[str]:
    settings = plan.settings
    items = count(plan.total, settings.kind)
    if plan.sampled_from:
        items += f" drawn from {plan.sampled_from:,}"
    models = ", ".join(dict.fromkeys(map(settings.model_for, settings.role_names)))
    yield f"{one_line(plan.name)}: {items}, {settings.strategy} on {models}."
    if plan.mapping:
        pairs = (f"{field} = {one_line(column, 80)}" for field, column in plan.mapping.items())
        yield f"Columns: {'; '.join(pairs)}."
    yield from plan.notes
    if with_readers or len(plan.readers) > 1:
        verb = "will" if settings.mode == "live" else "would"
        for provider, roles in plan.readers.items():
            yield f"{_VENDORS[provider]} {verb} see the text, as {', '.join(roles)}."
    yield from filter(None, [mode_notice(settings.mode)])
    lead = "Estimated cost" if settings.mode == "live" else "Estimated cost if run live"
    lead += ", before any reuse" * settings.reuse
    cap = f" Capped at {money(plan.max_cost)}." if plan.max_cost else ""
    yield f"{lead}: {_range(plan.estimate)}.{cap}"
    if settings.batch and (waves := _waves(plan)) > 2:
        yield (
            f"The cap must cover every call's worst case, so this may take {waves:,} or more "
            "batches in a row. A higher cap or a lower --max-tokens makes them fewer."
        )
    for flag, estimate in plan.alternatives().items():
        if estimate.expected is not None:
            yield f"  With {flag}: {_range(estimate)}."


def plan_to_json(plan: Plan) -> dict[str, Any]:
    return {
        "name": plan.name,
        "mode": plan.settings.mode,
        "strategy": plan.settings.strategy,
        "total": plan.total,
        "sampled_from": plan.sampled_from,
        "columns": plan.mapping,
        "notes": plan.notes,
        "readers": plan.readers,
        "estimate": _to_json(plan.estimate),
        "alternatives": {flag: _to_json(other) for flag, other in plan.alternatives().items()},
        "max_cost": plain(plan.max_cost),
        "needs_confirmation": plan.needs_confirmation,
    }


def _waves(plan: Plan) -> int:
    ceiling = plan.estimate.item_ceiling
    return (
        min(plan.total, int(plan.total * ceiling / plan.max_cost))
        if plan.max_cost and ceiling
        else 1
    )


def _to_json(estimate: Estimate) -> dict[str, Any]:
    values = asdict(estimate)
    return {key: plain(values[key]) for key in ("low", "expected", "high", "unpriced_models")}


def _range(estimate: Estimate) -> str:
    if unpriced := estimate.unpriced_models:
        return f"{UNKNOWN}, without a price for {', '.join(unpriced)} (--price MODEL=INPUT,OUTPUT)"
    return f"about {money(estimate.expected)} ({money(estimate.low)} to {money(estimate.high)})"
