"""One model's recorded answers, read from a file in the shape that --replay takes."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import orjson

from tiebreak.evals.grading import check_each
from tiebreak.inputs import InputOptions, read_items
from tiebreak.providers import prices
from tiebreak.review.calls import Step, Usage
from tiebreak.review.items import Item
from tiebreak.review.replay import has_samples, pick_sample
from tiebreak.review.replies import answer_shape
from tiebreak.review.settings import PLAIN_FIELD, AnswerField, Price

_METERS = ("input_tokens", "output_tokens")
_ADVICE = 'Give each item `samples`: a list such as [{"answer": "4"}, {"answer": "5"}].'


@dataclass(frozen=True, slots=True)
class Sample:
    answer: str
    confidence: float | None
    input_tokens: float
    output_tokens: float
    cost_usd: float = 0


class Recording:
    def __init__(self, name: str, items: Iterable[Item], own_prices: Mapping[str, Price]) -> None:
        self.items = {item.id: item for item in items}
        check_each(self.items.values(), _read_samples, _ADVICE)
        usable = [item for item in self.items.values() if not item.problem]
        models = {str(item.metadata.get("model") or name) for item in usable}
        self.model = models.pop() if len(models) == 1 else name
        self._prices = own_prices

        everything = [sample for item in usable for sample in item.metadata["samples"]]
        means = {meter: _mean(everything, meter) for meter in _METERS}
        self.has_input, self.has_output = (means[meter] is not None for meter in _METERS)
        self.is_priced = self.has_output and self._cost(Usage()) is not None
        self.samples = {
            item.id: [self._priced(sample) for sample in _read_samples(item, means)]
            for item in usable
        }

    def pick(self, item: str, seed: int, step: Step) -> Sample:
        """The sample that a replayed job with this seed would be served."""
        # Only their order matters to `pick_sample`.
        samples: list[Any] = self.samples[item]
        picked: Any = pick_sample(samples, seed, item, step)
        assert isinstance(picked, Sample)
        return picked

    def _priced(self, sample: Sample) -> Sample:
        if not self.is_priced:
            return sample
        usage = Usage(round(sample.input_tokens), output_tokens=round(sample.output_tokens))
        return replace(sample, cost_usd=self._cost(usage) or 0)

    def _cost(self, usage: Usage) -> float | None:
        with suppress(ValueError):  # A recording may give its model any name.
            cost = prices.cost(self.model, usage, prices=self._prices)
            return None if cost is None else float(cost)
        return None


def read_recording(
    path: str | Path, options: InputOptions | None = None, prices: Mapping[str, Price] | None = None
) -> Recording:
    items = read_items(path, options or InputOptions(), "question")
    return Recording(Path(path).stem, items, prices or {})


def _read_samples(item: Item, means: Mapping[str, float | None] | None = None) -> list[Sample]:
    """A missing token count is taken as the item's mean, or else the recording's."""
    if not has_samples(item.metadata):
        raise ValueError("it has no recorded answers")
    recorded = item.metadata["samples"]
    shape = answer_shape((AnswerField(),), named=False, resolver=False, plain=True, recorded=True)
    usual = {meter: _mean(recorded, meter) or (means or {}).get(meter) or 0 for meter in _METERS}
    samples = []
    for sample in recorded:
        answer = "" if sample["answer"] is None else str(sample["answer"])
        text = orjson.dumps({"answer": answer, "confidence": sample.get("confidence")}).decode()
        given = shape.parse(text)["answers"][PLAIN_FIELD]
        counts = [usual[m] if sample.get(m) is None else sample[m] for m in _METERS]
        samples.append(Sample(given["answer"], given["confidence"], *counts))
    return samples


def _mean(samples: list[dict[str, Any]], meter: str) -> float | None:
    counts = [sample[meter] for sample in samples if sample.get(meter) is not None]
    if not all(isinstance(count, int | float) and count >= 0 for count in counts):
        raise ValueError(f"{meter} must be a count")
    return fmean(counts) if counts else None
