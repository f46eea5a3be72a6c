"""Scripted replies for the simulator."""

import itertools
from collections import Counter, defaultdict
from decimal import Decimal

from tiebreak.providers.prices import cost
from tiebreak.simulator import Action


def solved(answer, confidence=0.9, *, note="as asked", **more):
    reply = {
        "interpretation": note,
        "key_steps": [],
        "rejected_approaches": [],
        "potential_errors": [],
        "rationale": note,
    }
    if isinstance(answer, dict):
        return Action(reply=reply | {"answers": answer}, **more)
    return Action(reply=reply | {"answer": answer, "confidence": confidence}, **more)


def critique(*quotes, score=90, confidence=0.9):
    flags = [
        {"description": f"wrong: {q}", "quote": q, "severity": "high", "dimension": "logic"}
        for q in quotes
    ]
    return Action(reply={"flags": flags, "score": score, "confidence": confidence})


def ruling(confirmed=(), dismissed=()):
    issue = {"description": "real", "dimension": "accuracy", "severity": "high"}
    return Action(
        reply={
            "confirmed_issues": [issue | {"flags": list(confirmed)}] if confirmed else [],
            "dismissed_flags": [{"flag": flag, "reason": "pedantic"} for flag in dismissed],
            "quality_score": 40,
            "confidence": 0.8,
        }
    )


def subject(asked):
    """The question, or the output, that a request is about."""
    return (asked.blocks.get("question") or asked.blocks["output"])[0]


def in_turn(**plays):
    """A script: each item's requests get its actions in order, and then the last one again."""
    turns = defaultdict(itertools.count)

    def script(asked):
        item = subject(asked)
        return plays[item][min(next(turns[item]), len(plays[item]) - 1)]

    return script


def items(*names, column="question"):
    return [{"id": name, column: name} for name in names]


def numbered(count):
    return items(*(f"q{number}" for number in range(count)))


def finish(client, source, **options):
    """Run a live job on the simulator, and return it with its verdicts by id."""
    job = client.submit(source, yes=True, **options)
    job.wait(timeout=90)
    return job, {row.item: row for row in job.verdicts()}


def requests_by_item(provider):
    return Counter(entry.user.split("\n")[1] for entry in provider.ledger)


def bill(provider):
    """What the simulator's own ledger adds up to."""
    return sum((cost(e.model, e.usage, batch=e.batch) for e in provider.ledger), Decimal())
