"""Rate limits as token buckets that refill continuously, one set for each model."""

import math
import time
from dataclasses import dataclass

from tiebreak.review.calls import Meter, Usage
from tiebreak.simulator.exchange import ApiError, Asked
from tiebreak.simulator.options import Options


@dataclass(slots=True)
class Bucket:
    per_minute: int
    capacity: float
    level: float
    filled_at: float

    @property
    def remaining(self) -> int:
        return max(0, int(self.level))

    def wait_for(self, amount: float) -> float:
        """A full bucket admits any amount, and goes into debt."""
        return max(0.0, min(amount, self.capacity) - self.level) * 60 / self.per_minute


class Limits:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._buckets: dict[tuple[str, Meter], Bucket] = {}

    def buckets(self, asked: Asked) -> dict[Meter, Bucket]:
        """The request's buckets, filled up to this moment."""
        options, now = self._options, time.monotonic()
        limits: dict[Meter, int | None] = {
            "requests": options.requests_per_minute,
            "input_tokens": options.input_tokens_per_minute,
        }
        if asked.dialect == "anthropic":
            limits["output_tokens"] = options.output_tokens_per_minute
        buckets = {}
        for meter, limit in limits.items():
            if not limit:
                continue
            capacity = max(1.0, limit * options.burst_seconds / 60)
            fresh = Bucket(limit, capacity, 0 if options.start_empty else capacity, now)
            bucket = buckets[meter] = self._buckets.setdefault((asked.model, meter), fresh)
            bucket.level = min(capacity, bucket.level + (now - bucket.filled_at) * limit / 60)
            bucket.per_minute, bucket.capacity, bucket.filled_at = limit, capacity, now
        return buckets

    def admit(self, asked: Asked, prompt: Usage) -> None:
        """Output is not known yet, so its bucket only has to be out of debt."""
        needed = _amounts(asked, prompt) | {"output_tokens": 1}
        waits = {meter: b.wait_for(needed[meter]) for meter, b in self.buckets(asked).items()}
        if any(waits.values()):
            meter = max(waits, key=waits.__getitem__)
            message = f"This request would exceed the simulated limit on {meter} a minute."
            raise ApiError(message, 429, retry_after=math.ceil(waits[meter]))

    def charge(self, asked: Asked, usage: Usage) -> None:
        amounts = _amounts(asked, usage)
        for meter, bucket in self.buckets(asked).items():
            bucket.level -= amounts[meter]


def _amounts(asked: Asked, usage: Usage) -> dict[Meter, int]:
    if asked.dialect != "anthropic":
        return {"requests": 1, "input_tokens": usage.total_input + usage.total_output}
    return {
        "requests": 1,
        "input_tokens": usage.total_input - usage.cache_read_tokens,
        "output_tokens": usage.total_output,
    }
