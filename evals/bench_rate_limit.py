"""How close four workers come to a simulated provider's rate limits, and how often they hit them.

python -m tiebreak.evals.bench_rate_limit [--seconds 120]

The workers are told nothing: they learn each limit from response headers. The buckets start empty,
so that everything counted has been refilled during the run.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tiebreak.evals.rig import Rig, eventually
from tiebreak.review.calls import Usage
from tiebreak.simulator import Simulator

_WORKERS, _SLOTS = 4, 250
_LIMITS: dict[str, tuple[int, Callable[[Usage], int]]] = {
    "requests_per_minute": (4_000, lambda usage: 1),
    "input_tokens_per_minute": (2_000_000, lambda usage: usage.total_input),
    "output_tokens_per_minute": (1_000_000, lambda usage: usage.total_output),
}


def measure(name: str, seconds: float) -> str:
    limit, amount = _LIMITS[name]
    simulator = Simulator(latency=2, start_empty=True)
    setattr(simulator, name, limit)
    with tempfile.TemporaryDirectory() as home, simulator:
        with Rig(Path(home), simulator.environment()) as rig:
            for _ in range(_WORKERS):
                rig.worker(_SLOTS)
            rig.dispatcher()
            rig.wait_for_slots(_WORKERS * _SLOTS)
            rig.client.submit((f"What is {n} squared?" for n in range(100_000)), yes=True)
            start = eventually(lambda: simulator.ledger)[0].arrived_at
            time.sleep(seconds)
        entries = [entry for entry in simulator.ledger if entry.arrived_at < start + seconds]
    used = sum(amount(entry.usage) for entry in entries if entry.billed) / (limit * seconds / 60)
    refused = sum(entry.status == 429 for entry in entries)
    return (
        f"{name} = {limit:,} (simulated): {used:.1%} of the limit used; "
        f"{refused} of {len(entries):,} requests answered 429 ({refused / len(entries):.2%})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--only", choices=list(_LIMITS))
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else _LIMITS:
        print(measure(name, arguments.seconds), flush=True)


if __name__ == "__main__":
    main()
