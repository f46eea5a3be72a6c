"""One item's story as text: what was asked, what each role said, and the verdict."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import indent
from typing import Any

from tiebreak.models.outcomes import Attempt
from tiebreak.models.trails import CallTrail, Trail
from tiebreak.models.verdicts import VerdictRow
from tiebreak.reports.cells import as_text
from tiebreak.reports.wording import label, mode_notice, one_line, spend
from tiebreak.review.replies import MENTAL_MODEL
from tiebreak.review.settings import PLAIN_FIELD, JobSettings
from tiebreak.review.verdicts import Verdict

# Postgres does not keep the order of a reply's members.
_READING_ORDER = (
    *("id", "flag", "description", "quote", "severity", "dimension", "reason"),
    *(*MENTAL_MODEL, "rationale", "flags", "confirmed_issues", "dismissed_flags"),
    *("score", "quality_score", "confidence"),
)


def describe_trail(trail: Trail, settings: JobSettings) -> Iterator[str]:
    row = trail.row
    yield f"Item {one_line(row.item)}"
    yield from filter(None, [mode_notice(row.mode)])
    for name in ("question", "prompt", "output", "context", "reference"):
        if (text := getattr(row, name)) is not None:
            yield from _section(name.capitalize(), text)
    if row.metadata:
        lines = (_entry(name, as_text(value)) for name, value in row.metadata.items())
        yield from _section("Other columns", *lines)
    rounds = len({call.round for call in trail.calls}) > 1
    reports = {each["critic"]: each for past in trail.history for each in past.verdict.critics}
    for call in trail.calls:
        reply = dict(call.reply or {})
        # The verdict's copy of a critic's flags has the ids that the adjudicator cites.
        if reply and (report := reports.get(call.role)) and report["flags"]:
            reply["flags"] = report["flags"]
        title = call.role + f", round {call.round}" * rounds
        yield from _section(
            f"{title} ({call.model}): {call.state}",
            *_reply(reply, settings),
            *_call(call, row.mode),
        )
    if compared := [each for past in trail.history[-1:] for each in past.verdict.comparisons]:
        yield from _section("Compared in code", *map(_comparison, compared))
    for past in trail.history[:-1]:
        when = f"{past.created_at.astimezone():%Y-%m-%d %H:%M}"
        yield from _section(
            f"Earlier verdict, {when}", *describe_verdict(past.verdict, settings, past.note)
        )
    yield from _section("Verdict", *describe_verdict(row, settings, row.note), describe_cost(row))


def describe_verdict(
    verdict: Verdict | VerdictRow, settings: JobSettings, note: str | None = None
) -> Iterator[str]:
    if verdict.fields:
        yield from _answers(verdict.fields, settings)
    elif verdict.answer is not None:
        yield _entry("answer", verdict.answer + _confidence(verdict.confidence))
    if verdict.passed is not None:
        score = "" if verdict.quality_score is None else f", quality {verdict.quality_score}/100"
        result = "passed" if verdict.passed else "not passed"
        yield f"result: {result}{score}{_confidence(verdict.confidence)}"
    for issue in verdict.confirmed_issues:
        raised = ", ".join(issue["critics"]) or "the adjudicator"
        title = f"confirmed, {issue['severity']} {issue['dimension']} (from {raised})"
        quotes = [f'"{quote}"' for quote in issue["quotes"] if quote]
        yield _entry(title, "\n".join([issue["description"], *quotes]))
    for flag in verdict.dismissed_flags:
        title = f"dismissed, {flag['severity']} {flag['dimension']} (from {flag['critic']})"
        yield _entry(title, f"{flag['description']}\nreason: {flag['reason']}")
    yield f"status: {verdict.status}" + (f" by {verdict.decided_by}" if verdict.decided_by else "")
    for name, text in (("reason", verdict.error), ("note", note)):
        if text:
            yield _entry(name, text)


def describe_cost(row: VerdictRow) -> str:
    tokens = f"{row.input_tokens:,} tokens in, {row.output_tokens:,} out"
    return f"cost: {spend(row.cost_usd, row.mode)}, {tokens}"


def _section(title: str, *lines: str) -> list[str]:
    return ["", title, *(indent(line, "  ") for line in lines)]


def _entry(name: str, text: str) -> str:
    """Later lines are indented, so that no text can pass for an entry of its own."""
    return f"{one_line(name)}: " + indent(text, "    ").removeprefix("    ")


def _confidence(confidence: float | None) -> str:
    return "" if confidence is None else f" (confidence {confidence:.2f})"


def _answers(answers: Mapping[str, Mapping[str, Any]], settings: JobSettings) -> Iterator[str]:
    for name, given in _ordered(answers, [field.name for field in settings.fields]):
        text = given["answer"] + _confidence(given["confidence"])
        if name != PLAIN_FIELD and given.get("decided_by"):
            text += f", by {given['decided_by']}"
        yield _entry(name, text + (f'\n"{given["quote"]}"' if given.get("quote") else ""))


def _ordered(members: Mapping[str, Any], order: Sequence[str]) -> list[tuple[str, Any]]:
    return [(name, members[name]) for name in order if name in members]


def _reply(reply: Mapping[str, Any], settings: JobSettings) -> Iterator[str]:
    yield from _answers(reply.get("answers", {}), settings)
    for name, value in _ordered(reply, _READING_ORDER):
        if isinstance(value, list):
            points = ["- " + _point(each).replace("\n", "\n    ") for each in value]
            yield "\n  ".join([f"{label(name)}:" + " none" * (not value), *points])
        else:
            yield _entry(label(name), as_text(value))


def _call(call: CallTrail, mode: str) -> Iterator[str]:
    waiting = call.waiting_for and label(call.waiting_for)
    for name, text in (("thinking", call.thinking), ("error", call.error), ("waits for", waiting)):
        if text:
            yield _entry(name, text)
    for number, attempt in enumerate(call.attempts, 1):
        yield _entry(f"attempt {number}", _attempt(attempt, mode))


def _point(value: str | Mapping[str, Any]) -> str:
    if isinstance(value, str):
        return value
    lines = [
        _entry(name, ", ".join(text) if isinstance(text, list) else text)
        for name, text in _ordered(value, _READING_ORDER)
        if text
    ]
    if value.get("quote") and value.get("quote_found") is False:
        lines.append("The quote is not in the output.")
    return "\n".join(lines)


def _attempt(attempt: Attempt, mode: str) -> str:
    read = attempt.input_tokens + attempt.cache_read_tokens + attempt.cache_write_tokens
    facts = [
        label(attempt.outcome),
        attempt.latency_ms is not None and f"{attempt.latency_ms / 1000:.1f} s",
        f"{read:,} tokens in, {attempt.output_tokens:,} out",
        spend(attempt.cost_usd, mode) + " unconfirmed" * attempt.unconfirmed,
        attempt.request_id,
    ]
    return "\n".join(filter(None, [", ".join(fact for fact in facts if fact), attempt.error]))


def _comparison(comparison: Mapping[str, Any]) -> str:
    sides = zip(comparison["roles"], comparison["answers"], strict=True)
    first, second = (f'{role} "{one_line(answer, 80)}"' for role, answer in sides)
    outcome = "the same" if comparison["same"] else "different"
    return f"{comparison['field']}: {first} and {second} are {outcome}"
