"""The chaos run's provider: known right answers, and a seeded share of errors of every kind."""

import json
import random
from collections import Counter
from typing import NamedTuple

from tiebreak.review.replies import MENTAL_MODEL
from tiebreak.simulator import Action, Asked

# A model for each role, so that the simulator's ledger tells an item's calls apart.
MODELS = {
    "solver_a": "claude-sonnet-5-6",
    "solver_b": "claude-haiku-5-5",
    "resolver": "claude-opus-5-6",
}
LONGEST_LATENCY = 1.5
_ERRORS = {
    Action(status=529): 0.04,
    Action(status=500): 0.025,
    Action(status=429, retry_after=0.1): 0.01,
    Action(drop=True): 0.01,
    Action(reply='{"answer": '): 0.005,
    Action(stop_reason="max_tokens"): 0.005,
    Action(hang=True): 0.005,
}


class Call(NamedTuple):
    item: int
    model: str


def call_of(user_prompt: str, model: str) -> Call:
    return Call(int(user_prompt.split("\n")[1]), model)


def right_answer(item: int) -> str:
    return str(item * 7)


class ChaosScript:
    """`solver_b` is wrong on one item in five. The others are always right."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._tries: Counter[Call] = Counter()
        self.errors = 0

    def __call__(self, asked: Asked) -> Action:
        call = call_of(asked.user, asked.model)
        self._tries[call] += 1
        draw = random.Random(f"{self._seed}:{call}:{self._tries[call]}")
        if draw.random() < sum(_ERRORS.values()):
            self.errors += 1
            return draw.choices(list(_ERRORS), list(_ERRORS.values()))[0]
        is_wrong = call.model == MODELS["solver_b"] and call.item % 5 == 0
        reply: dict[str, object] = {key: [] for key in MENTAL_MODEL}
        reply |= {"interpretation": "", "rationale": "", "confidence": 0.9}
        reply["answer"] = "-1" if is_wrong else right_answer(call.item)
        return Action(reply=json.dumps(reply), delay=draw.uniform(0.2, LONGEST_LATENCY))
