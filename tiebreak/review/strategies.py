"""The one way in to every strategy: what should happen next for this item?

A strategy is a generator. It yields the steps it needs, receives them finished, and returns a
verdict. `decide` runs it again from the start on the calls finished so far, so a strategy keeps no
state, and the workers, batches and offline evals all get the same result from it.
"""

from collections.abc import Callable, Generator, Iterable
from dataclasses import replace

from tiebreak.review import auditing, solving
from tiebreak.review.answers import Same, Tally
from tiebreak.review.calls import Finished, Step
from tiebreak.review.items import Item
from tiebreak.review.settings import JobSettings
from tiebreak.review.verdicts import Verdict

_Play = Generator[list[Step], list[Finished], Verdict]

_SOLVING: dict[str, Callable[[Tally], _Play]] = {
    "self-relay": solving.self_relay,
    "gated": solving.gated,
    "vote": solving.vote,
    "relay": solving.relay,
    "single": solving.single,
}
_AUDITING: dict[str, Callable[[JobSettings, Item], _Play]] = {
    "panel": auditing.panel,
    "single-critic": auditing.single_critic,
}


def decide(
    settings: JobSettings, item: Item, calls: Iterable[Finished], same: Same
) -> list[Step] | Verdict:
    """The next calls to make side by side, or the verdict."""
    if item.problem:
        return Verdict("failed", error=item.problem)
    if settings.kind == "question":
        play = _SOLVING[settings.strategy](Tally(settings, item, same))
    elif item.output and item.output.strip():
        play = _AUDITING[settings.strategy](settings, item)
    else:
        return auditing.empty_output()

    finished = {call.step: call for call in calls}
    try:
        steps = next(play)
        while not (missing := [step for step in steps if step not in finished]):
            steps = play.send([finished[step] for step in steps])
    except StopIteration as stop:
        return _hold_if_unsure(stop.value, settings.review_below)
    return missing


def _hold_if_unsure(verdict: Verdict, floor: float | None) -> Verdict:
    if not floor or verdict.status != "decided" or (verdict.confidence or 0) >= floor:
        return verdict
    stated = "unknown" if verdict.confidence is None else f"{verdict.confidence:g}"
    return replace(
        verdict, status="needs_review", error=f"confidence is {stated}, and {floor:g} is required"
    )
