"""A running job's progress on standard error: a bar in a terminal or notebook, lines in a log."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from tiebreak.models.summaries import Summary
from tiebreak.reports.wording import duration, one_line, percent, spend
from tiebreak.review.settings import AUDITING_STRATEGIES

_PACE_SECONDS = 120
_FIRST_LINE_SECONDS, _SPARSEST_SECONDS = 5, 60


class _Pace:
    """Time left, at the rate of the last two minutes."""

    def __init__(self) -> None:
        self._seen: deque[tuple[float, int]] = deque()

    def seconds_left(self, remaining: int) -> float | None:
        now = time.monotonic()
        self._seen.append((now, remaining))
        while len(self._seen) > 2 and now - self._seen[1][0] > _PACE_SECONDS:
            self._seen.popleft()
        since, before = self._seen[0]
        if not 0 < remaining < before or now - since < 1:
            return None
        return remaining * (now - since) / (before - remaining)


@contextmanager
def show_progress() -> Iterator[Callable[[Summary], None]]:
    """Yields a function to call with each new summary."""
    console, pace = Console(stderr=True), _Pace()
    if not (console.is_jupyter or console.is_interactive):
        yield _line_writer(pace)
        return
    # In a notebook, a live display would need ipywidgets.
    if console.is_jupyter:
        yield lambda summary: _overwrite(" ".join(_describe(summary, pace)))
        print(file=sys.stderr)
        return
    with Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False) as live:

        def draw(summary: Summary) -> None:
            bar = ProgressBar(summary.total, summary.total - summary.remaining, width=60)
            lines = "\n".join(_describe(summary, pace))
            live.update(Group(Text(lines), bar), refresh=True)

        yield draw


def _overwrite(line: str) -> None:
    print(f"\r{line:<200}", end="", file=sys.stderr, flush=True)


def _line_writer(pace: _Pace) -> Callable[[Summary], None]:
    started = time.monotonic()
    due = started + _FIRST_LINE_SECONDS

    def write(summary: Summary) -> None:
        nonlocal due
        lines, now = _describe(summary, pace), time.monotonic()
        if now >= due and summary.state == "running":
            print(*lines, file=sys.stderr, flush=True)
            due = now + min(now - started, _SPARSEST_SECONDS)

    return write


def _describe(summary: Summary, pace: _Pace) -> list[str]:
    parts = [f"{summary.total - summary.remaining:,}/{summary.total:,} items"]
    if summary.failed:
        parts.append(f"{summary.failed:,} failed")
    if summary.disagreement_rate is not None:
        what = "flagged" if summary.strategy in AUDITING_STRATEGIES else "disagreement"
        parts.append(f"{percent(summary.disagreement_rate)} {what}")
    parts.append(f"cost {spend(summary.cost_usd, summary.mode)}")
    if (left := pace.seconds_left(summary.remaining)) is not None:
        parts.append(f"about {duration(max(left, 1))} left")
    return [", ".join(parts) + ".", *([one_line(summary.reason)] if summary.reason else [])]
