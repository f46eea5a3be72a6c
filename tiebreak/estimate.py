"""What a job is likely to cost, before any call is made.

Input is counted. How long models think, and how often they disagree, is assumed, which is why the
range is wide. A pilot measures both.
"""

from dataclasses import dataclass
from decimal import Decimal

from tiebreak.providers import prices
from tiebreak.review.calls import Request, Step, Task, Usage
from tiebreak.review.items import Item
from tiebreak.review.requests import RequestWriter
from tiebreak.review.settings import DEFAULT_MODEL, JobSettings, split_model

# Low, expected and high.
_Range = tuple[float, float, float]

_ALWAYS = (1.0, 1.0, 1.0)
_CALLS_AN_ITEM: dict[tuple[str, str], _Range] = {
    ("self-relay", "resolver"): (0.05, 0.2, 0.5),
    ("gated", "solver_b"): (0.1, 0.35, 0.7),
    ("gated", "resolver"): (0.02, 0.12, 0.35),
    ("vote", "solver_c"): (0.05, 0.2, 0.5),
    ("vote", "solver_d"): (0.01, 0.08, 0.25),
    ("vote", "solver_e"): (0.0, 0.04, 0.15),
    ("panel", "adjudicator"): (0.1, 0.5, 1.0),
}
_OUTPUT_TOKENS = (200, 1_000, 4_000)
_OUTPUT_TOKENS_A_FIELD = 60
_THINKING = {"none": 0.3, "minimal": 0.3, "low": 0.5, "high": 2.0, "xhigh": 3.0, "max": 4.0}
_BRIEF = "x" * 2_000
_JUDGES: dict[str, Task] = {"resolver": "resolve", "adjudicator": "adjudicate"}


@dataclass(frozen=True, slots=True)
class Estimate:
    """In US dollars. Each is None when a model's price is unknown."""

    low: Decimal | None
    expected: Decimal | None
    high: Decimal | None
    # The most that one average item can reserve.
    item_ceiling: Decimal | None
    unpriced_models: list[str]
    # As `expected`, with the default model's price for any hosted model that has none.
    presumed: Decimal


def estimate(settings: JobSettings, items: int, mean_bytes: int) -> Estimate:
    settings = settings.model_copy(update={"mode": "live"})
    writer, item = RequestWriter(settings), Item("", question="x" * mean_bytes)
    totals, ceiling, presumed = [Decimal()] * 3, Decimal(), Decimal()
    unpriced: list[str] = []
    for role in settings.role_names:
        request = writer.request(item, _typical_step(settings, role))
        usages = _usages(settings, request)
        counts = [Decimal(str(share)) * items for share in _calls(settings, role)]
        most = prices.ceiling(request, batch=settings.batch, prices=settings.prices)
        if most is None:
            unpriced.append(request.model)
            if split_model(request.model)[0] != "local":
                presumed += counts[1] * _cost(settings, DEFAULT_MODEL, usages[1])
            continue
        ceiling += most
        for index, (count, usage) in enumerate(zip(counts, usages, strict=True)):
            totals[index] += count * _cost(settings, request.model, usage)
    presumed += totals[1]
    if unpriced:
        return Estimate(None, None, None, None, list(dict.fromkeys(unpriced)), presumed)
    return Estimate(totals[0], totals[1], totals[2], ceiling, [], presumed)


def _cost(settings: JobSettings, model: str, usage: Usage) -> Decimal:
    return prices.cost(model, usage, batch=settings.batch, prices=settings.prices) or Decimal()


def _typical_step(settings: JobSettings, role: str) -> Step:
    if task := _JUDGES.get(role):
        fields = tuple(field.name for field in settings.fields)
        return Step(role, task, brief=_BRIEF, subjects=fields)
    brief = _BRIEF if settings.strategy == "relay" else ""
    return Step(role, "critique" if settings.kind == "output" else "solve", brief=brief)


def _calls(settings: JobSettings, role: str) -> _Range:
    if settings.strategy == "relay":
        return (settings.rounds,) * 3
    if settings.always_adjudicate:
        return _ALWAYS
    return _CALLS_AN_ITEM.get((settings.strategy, role), _ALWAYS)


def _usages(settings: JobSettings, request: Request) -> list[Usage]:
    outputs = [int(n * _THINKING.get(request.effort or "", 1)) for n in _OUTPUT_TOKENS]
    if budget := request.thinking_budget:
        outputs = [outputs[0], outputs[0] + budget // 4, outputs[0] + budget]
    answers = _OUTPUT_TOKENS_A_FIELD * (len(settings.fields) - 1)
    read = prices.estimate_input_tokens(request)
    return [
        Usage(input_tokens=read, output_tokens=min(output + answers, request.max_tokens))
        for output in outputs
    ]
