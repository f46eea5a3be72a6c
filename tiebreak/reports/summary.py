"""Where a job stands, and what to do next."""

from collections.abc import Iterator

from tiebreak.models.summaries import Summary
from tiebreak.reports.wording import count, duration, mode_notice, money, one_line, percent, spend
from tiebreak.review.settings import AUDITING_STRATEGIES


def describe_job(summary: Summary) -> Iterator[str]:
    state: str = summary.state
    if summary.state == "done" and summary.finished_at:
        state += f" after {duration((summary.finished_at - summary.created_at).total_seconds())}"
    yield f"Job {summary.id} ({one_line(summary.name, 60)}, {summary.strategy}) is {state}."
    yield from filter(None, (mode_notice(summary.mode), summary.reason))
    yield ""
    yield from (f"  {name:<14}{value}" for name, value in _facts(summary))
    if projection := _projection(summary):
        yield from ("", projection)


def next_steps(summary: Summary) -> Iterator[str]:
    steps = list(_steps(summary))
    width = max(len(command) for command, _ in steps)
    yield "Next:"
    yield from (f"  tiebreak {command:<{width}}  {purpose}" for command, purpose in steps)


def _facts(summary: Summary) -> Iterator[tuple[str, str]]:
    states = {
        "decided": summary.decided,
        "for review": summary.needs_review,
        "failed": summary.failed,
        "pending": summary.remaining,
    }
    yield "Items", f"{summary.total:,}: {_listed(states)}"
    audits = summary.strategy in AUDITING_STRATEGIES
    if summary.passed or summary.not_passed:
        yield "Outputs", f"{summary.passed:,} passed, {summary.not_passed:,} did not"
    if summary.disagreement_rate is not None:
        yield "Flagged" if audits else "Disagreement", percent(summary.disagreement_rate)
    if summary.decided_by:
        yield "Decided by", ", ".join(f"{by} {n:,}" for by, n in summary.decided_by.items())
    others = _listed({"more reused at no cost": summary.reused, "in flight": summary.in_flight})
    yield "Calls", f"{summary.calls:,}" + (f", {others}" if others else "")
    yield "Tokens", f"{summary.input_tokens:,} in, {summary.output_tokens:,} out"
    yield "Cost", _cost(summary)


def _listed(numbers: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {what}" for what, number in numbers.items() if number)


def _cost(summary: Summary) -> str:
    text = spend(summary.cost_usd, summary.mode)
    if unpriced := sorted({role.model for role in summary.roles if role.cost_usd is None}):
        text += f": no price is known for {', '.join(unpriced)}"
    if summary.max_cost is not None:
        text += f", capped at {money(summary.max_cost)}"
    if summary.unconfirmed_usd:
        calls = count(summary.unconfirmed_calls, "call")
        text += f", including {money(summary.unconfirmed_usd)} unconfirmed for {calls}"
    return text


def _projection(summary: Summary) -> str | None:
    whole, judged = summary.sampled_from or 0, summary.decided + summary.needs_review
    if summary.state != "done" or whole <= summary.total:
        return None
    text = f"This was a pilot of {summary.total:,} of {whole:,} items."
    # Failed items and reused replies cost little or nothing, and the rest will not be like them.
    if summary.cost_usd is not None and judged and summary.calls:
        an_item = summary.cost_usd * (summary.calls + summary.reused) / summary.calls / judged
        text += f" All of them would cost about {spend(an_item * whole, summary.mode)}."
    return (
        f"{text}\nRun the same command with --reuse in place of --sample to pay only for the rest."
    )


def _steps(summary: Summary) -> Iterator[tuple[str, str]]:
    job = summary.id
    if summary.state == "running":
        yield f"wait {job}", "follow it to the end"
    if summary.state == "paused":
        yield (
            f"resume {job}" + " --max-cost USD" * ("--max-cost" in (summary.reason or "")),
            "go on",
        )
    if summary.failed:
        yield f"verdicts {job} --status failed", "see why items failed"
        if summary.state != "cancelled":
            yield f"retry {job}", "run the failed calls again"
    if summary.needs_review:
        yield f"verdicts {job} --status needs_review", "see what needs a person"
    if summary.not_passed:
        yield f"verdicts {job} --not-passed", "see what did not pass"
    yield f"verdicts {job} -o verdicts.xlsx", "export, also as .csv or .jsonl"
    yield f"show {job} ITEM", "see how one item was decided"
