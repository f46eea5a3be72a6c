"""The strategies for questions."""

import json
from collections.abc import Generator
from hashlib import blake2b
from itertools import combinations
from typing import Any

from tiebreak.review.answers import Tally, failure_of, given
from tiebreak.review.calls import Finished, Step
from tiebreak.review.replies import MENTAL_MODEL
from tiebreak.review.settings import RELAY_ROLES, SOLVERS, AnswerField
from tiebreak.review.text import delimit
from tiebreak.review.verdicts import Verdict

_Play = Generator[list[Step], list[Finished], Verdict]
_BLIND = [Step(role, "solve") for role in SOLVERS]


def single(tally: Tally) -> _Play:
    (solver,) = yield _BLIND[:1]
    if not solver.reply:
        return tally.failed(solver)
    tally.settle_all("single", solver)
    return tally.verdict()


def gated(tally: Tally) -> _Play:
    (solver,) = yield _BLIND[:1]
    if solver.reply and all(
        answer["answer"]
        and answer["confidence"] is not None
        and answer["confidence"] >= tally.settings.threshold
        for answer in solver.reply["answers"].values()
    ):
        tally.settle_all("gate", solver)
        return tally.verdict()
    return (yield from self_relay(tally))


def self_relay(tally: Tally) -> _Play:
    first, second = yield _BLIND[:2]
    if not (first.reply and second.reply):
        return _without_second_opinion(tally, [first, second])

    for field in tally.open_fields:
        if tally.agree(field, first, second):
            tally.settle(field, "agreement", first, second)
    disputed = tally.open_fields
    tally.disagreed = bool(disputed)
    if not disputed:
        return tally.verdict()

    brief = _dispute(tally.item.id, disputed, [first, second])
    subjects = tuple(field.name for field in disputed)
    (resolver,) = yield [Step("resolver", "resolve", brief=brief, subjects=subjects)]
    if not resolver.reply:
        return tally.failed(resolver)
    for field in disputed:
        if given(resolver, field)["answer"]:
            tally.settle(field, "resolver", resolver)
        else:
            tally.settle(field, None, first, second)
        if not (tally.agree(field, resolver, first) or tally.agree(field, resolver, second)):
            tally.doubt("the resolver backed neither solver", field)
    return tally.verdict()


def vote(tally: Tally) -> _Play:
    calls = yield _BLIND[:2]
    voters = [call for call in calls if call.reply]
    if not voters:
        return tally.failed(*calls)
    _count_votes(tally, list(combinations(voters, 2)))
    if len(voters) == 2:
        tally.disagreed = bool(tally.open_fields)

    for step in _BLIND[2:]:
        if not tally.open_fields:
            break
        (latest,) = yield [step]
        calls = [*calls, latest]
        if latest.reply:
            _count_votes(tally, [(earlier, latest) for earlier in voters])
            voters.append(latest)

    for field in tally.open_fields:
        tally.settle(field, None, *voters)
        tally.doubt("no two votes agreed", field)
    if len(voters) < 2:
        tally.doubt(failure_of(*calls))
    return tally.verdict()


def relay(tally: Tally) -> _Play:
    calls: list[Finished] = []
    notes: list[str] = []
    for number in range(1, tally.settings.rounds + 1):
        for role in RELAY_ROLES:
            (call,) = yield [Step(role, "solve", number, brief="\n\n".join(notes))]
            if not call.reply:
                return _without_second_opinion(tally, [*calls[-1:], call])
            calls.append(call)
            notes.append(delimit(f"{role}-notes", _notes(call, tally.settings.share)))
    tally.settle_all("relay", calls[-1])
    return tally.verdict()


def _without_second_opinion(tally: Tally, calls: list[Finished]) -> Verdict:
    usable = [call for call in calls if call.reply]
    if not usable:
        return tally.failed(*calls)
    tally.settle_all(None, *usable)
    tally.doubt(failure_of(*calls))
    return tally.verdict()


def _count_votes(tally: Tally, pairs: list[tuple[Finished, Finished]]) -> None:
    for field in tally.open_fields:
        if agreed := next((pair for pair in pairs if tally.agree(field, *pair)), None):
            tally.settle(field, "agreement", *agreed)


def _mental_model(call: Finished) -> dict[str, Any]:
    reply = call.reply or {}
    return {key: reply[key] for key in MENTAL_MODEL if key in reply}


def _notes(call: Finished, share: str) -> str:
    # A model may choose not to think, and a job may have stopped asking for mental models.
    if share == "thinking" and call.thinking:
        return call.thinking
    return json.dumps(_mental_model(call) or call.reply, ensure_ascii=False)


def _dispute(item_id: str, disputed: list[AnswerField], solvers: list[Finished]) -> str:
    """Both cases, with no names or confidences, in an order that favours neither solver."""
    if blake2b(item_id.encode()).digest()[0] % 2:
        solvers = solvers[::-1]
    blocks = []
    for solver in solvers:
        case = _mental_model(solver)
        case["answers"] = {
            field.name: {k: v for k, v in sorted(given(solver, field).items()) if k != "confidence"}
            for field in disputed
        }
        blocks.append(delimit("candidate", json.dumps(case, ensure_ascii=False)))
    return "\n\n".join(blocks)
