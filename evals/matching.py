"""Whether a flag means the same as a known error: by keywords, or by asking a model."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from hashlib import blake2b
from typing import Any, Literal

from tiebreak.client import Plan
from tiebreak.estimate import estimate
from tiebreak.evals.known_errors import Annotation, KnownError
from tiebreak.evals.running import Runner
from tiebreak.options import JobOptions
from tiebreak.review.errors import InputError
from tiebreak.review.items import Item
from tiebreak.review.settings import JobSettings
from tiebreak.review.text import delimit, plain_text

Matcher = Literal["keywords", "judge"]

_INSTRUCTION = """\
The question block holds a fault that a text is known to have, and a reviewer's flag on the same \
text. Does the flag report that fault? Answer yes if it points to the same mistake or omission, in \
any words. Answer no if it is about another fault, even in the same passage, or is too vague for \
a reader to find this one."""
_PRESUMED_FLAGS_AN_ERROR = 2
_PRESUMED_PAIR_BYTES = 800


@dataclass(frozen=True, slots=True)
class Finding:
    """A confirmed issue or a dismissed flag."""

    dimension: str
    description: str
    quotes: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Pair:
    error: KnownError
    finding: Finding
    output: str


# None where the judge gave no usable answer.
Match = Callable[[Pair], bool | None]


def choose_matcher(annotations: Iterable[Annotation], asked: Matcher | None) -> Matcher:
    errors = [error for annotation in annotations for error in annotation.errors]
    bare = sum(not (error.keywords or error.quote) for error in errors)
    if asked == "keywords" and bare:
        raise InputError(
            f"{bare:,} of the known errors have neither `keywords` nor a `quote` to match on. "
            "Add them, or use --matcher judge."
        )
    return asked or ("keywords" if all(error.keywords for error in errors) else "judge")


def by_keywords(pair: Pair) -> bool:
    """Any keyword in the flag's own words; for an error with none, a quote of the same passage."""
    if pair.error.keywords:
        described = _folded(pair.finding.description)
        return any(re.search(_pattern(keyword), described) for keyword in pair.error.keywords)
    output = _folded(pair.output)
    known = _span(output, pair.error.quote or "")
    spans = (_span(output, quote) for quote in pair.finding.quotes)
    return any(max(known.start, span.start) < min(known.stop, span.stop) for span in spans)


class Judge:
    """One stored job for each set-up, with an item for each pair."""

    def __init__(self, judged: JobSettings, model: str | None) -> None:
        # By default a model that has read the text already, so that no new vendor sees it.
        self._options: dict[str, Any] = {
            "strategy": "single",
            "model": model or judged.model_for(judged.role_names[-1]),
            "instruction": _INSTRUCTION,
            "answer_type": "boolean",
            "simulate": judged.mode != "live",
            "prices": judged.model_dump()["prices"],
            "limits": judged.model_dump()["limits"],
        }
        self.settings = JobOptions(**self._options).settings("question", ())
        self._jobs: list[str] = []
        self._costs: list[Decimal | None] = []

    def to_json(self) -> dict[str, Any]:
        known = [cost for cost in self._costs if cost is not None]
        cost = float(sum(known)) if len(known) == len(self._costs) else None
        return {"model": self.settings.model, "jobs": self._jobs, "cost_usd": cost}

    def presumed_cost(self, errors: int, runner: Runner) -> Decimal:
        """For one set-up, before any flag is known. Raises if a cap could not bound it."""
        self._plan([Item("probe", question="probe")], runner)
        pairs = errors * _PRESUMED_FLAGS_AN_ERROR
        return estimate(self.settings, pairs, _PRESUMED_PAIR_BYTES).presumed

    def run(self, runner: Runner, pairs: Sequence[tuple[str, Iterable[Pair]]]) -> Match:
        plans = []
        for name, some in pairs:
            if items := {item.id: item for item in map(_as_item, some)}:
                plans.append((f"judge of {name}", self._plan(list(items.values()), runner)))
        answers: dict[str, bool] = {}
        for job in {job.id: job for job in runner.run(plans)}.values():
            # The first answer to a pair stands for every set-up that raised it.
            answers = {r.item: r.answer == "yes" for r in job.verdicts() if r.answer} | answers
            self._jobs.append(job.id)
            self._costs.append(job.status().cost_usd)
        return lambda pair: answers.get(_as_item(pair).id)

    def _plan(self, items: list[Item], runner: Runner) -> Plan:
        return runner.client.plan(items, max_cost=runner.max_cost, **self._options)


def _as_item(pair: Pair) -> Item:
    error, finding = pair.error, pair.finding
    blocks = (
        ("known-fault", error.description),
        ("known-passage", error.quote),
        ("known-correction", error.correction),
        ("flag", finding.description),
        ("flag-passage", "\n".join(finding.quotes)),
    )
    question = "\n\n".join(delimit(label, text) for label, text in blocks if text)
    return Item(blake2b(question.encode(), digest_size=12).hexdigest(), question=question)


def _folded(text: str) -> str:
    return plain_text(text).casefold()


def _pattern(keyword: str) -> str:
    """A keyword starts a word and may be its stem. A whole number must be the whole number."""
    keyword = _folded(keyword)
    before = r"(?<![a-z0-9])" * keyword[0].isalnum() + r"(?<!\d[.,])" * keyword[0].isdigit()
    whole = keyword[-1].isdigit() and not re.search(r"\.\d+$", keyword)
    return before + re.escape(keyword) + r"(?!,?\d|\.\d*[1-9])" * whole


def _span(output: str, quote: str) -> range:
    quote = _folded(quote)
    start = output.find(quote)
    return range(start, start + len(quote)) if start >= 0 else range(0)
