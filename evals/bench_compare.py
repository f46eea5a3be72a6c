"""The answer comparison beside Math-Verify, on labelled pairs, in one run.

    python -m tiebreak.evals.bench_compare PAIRS.jsonl [--misses]

Each line of the file has `a`, `b` and `equivalent`. Lines whose `kind` is `in-prose` are left out,
since solvers are asked for the answer alone.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

Compare = Callable[[str, str], bool]


class Run(NamedTuple):
    verdicts: list[bool]
    seconds: float


def load_tiebreak() -> Compare:
    from tiebreak.compare import same

    return same


def load_math_verify() -> Compare:
    from math_verify import parse, verify

    def agree(a: str, b: str) -> bool:
        # Math-Verify reads LaTeX only between delimiters, and treats its two sides differently.
        x, y = (parse(text if "$" in text or "boxed" in text else f"${text}$") for text in (a, b))
        return bool(verify(x, y) and verify(y, x))

    return agree


def measure(name: str, load: Callable[[], Compare], pairs: list[dict[str, Any]]) -> Run:
    """Print one row of results. The time runs from cold: it includes imports and start-up."""
    start = time.perf_counter()
    compare = load()
    verdicts = [compare(pair["a"], pair["b"]) for pair in pairs]
    seconds = time.perf_counter() - start
    agreed = [pair["equivalent"] for pair, same in zip(pairs, verdicts, strict=True) if same]
    print(f"{name:<12}{agreed.count(True):>6}{agreed.count(False):>7}{seconds:>9.2f}")
    return Run(verdicts, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--misses", action="store_true", help="list where we differ from a label")
    options = parser.parse_args()
    with options.pairs.open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines if line.strip()]
    pairs = [row for row in rows if row.get("kind") != "in-prose"]
    equivalent = sum(pair["equivalent"] for pair in pairs)
    print(f"{equivalent} equivalent pairs, {len(pairs) - equivalent} others")
    print(f"{'':<12}{'found':>6}{'false':>7}{'seconds':>9}")
    ours = measure("Tiebreak", load_tiebreak, pairs)
    peer = measure("Math-Verify", load_math_verify, pairs)
    print(f"Tiebreak took {ours.seconds / peer.seconds:.2f} of Math-Verify's time")
    for pair, same in zip(pairs, ours.verdicts, strict=True):
        if options.misses and same != pair["equivalent"]:
            print("false" if same else "missed", json.dumps([pair["a"], pair["b"]]))


if __name__ == "__main__":
    main()
