import sys
from decimal import Decimal
from types import SimpleNamespace

import pytest
from rich.cells import cell_len

from tiebreak.reports import progress
from tiebreak.reports.judging import judge
from tiebreak.reports.table import table
from tiebreak.reports.wording import duration, money, percent, spend


def test_unknown_and_small_amounts_never_read_as_zero():
    amounts = [None, 0, Decimal("0.00001"), Decimal("0.0042"), 0.05, 0.0747, Decimal("1234.5")]
    said = ["unknown", "$0.00", "<$0.0001", "$0.0042", "$0.05", "$0.075", "$1,234.50"]
    assert list(map(money, amounts)) == said
    assert (spend(1, "live"), spend(1, "replayed")) == ("$1.00", "$1.00 (replayed, not billed)")


def test_only_none_and_all_round_to_the_ends():
    assert list(map(percent, [0, 1e-6, 0.25, 0.999999, 1])) == [
        "0%",
        "0.1%",
        "25%",
        "99.9%",
        "100%",
    ]
    assert list(map(duration, [4, 59.9, 3599, 7500])) == ["4 s", "1 min", "1 h 0 min", "2 h 5 min"]


@pytest.mark.parametrize(
    ("status", "passed", "worst", "expected"),
    [
        ("decided", False, "medium", "passed"),
        ("decided", False, "high", "failed"),
        ("decided", False, None, "failed"),
        ("needs_review", True, None, "unjudged"),
        ("needs_review", False, "low", "unjudged"),
        ("needs_review", False, "critical", "failed"),
        ("pending", None, None, "unjudged"),
    ],
)
def test_only_a_decided_item_can_pass_a_gate(status, passed, worst, expected):
    assert judge(status, passed, worst, "high") == expected


def test_a_table_fits_the_terminal_in_any_script_and_keeps_ids_whole():
    lines = list(table(["item", "a", "b"], [["x" * 20, "語" * 40, "one\ntwo " * 9]], 60))
    assert max(map(cell_len, lines)) <= 60 and lines[1].startswith("x" * 20 + "  語")


@pytest.fixture
def follow(monkeypatch, capsys):
    """What is shown for a job that finishes an item a second."""

    def follow(seconds):
        monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: now))
        now = 0
        job = {"state": "running", "mode": "simulated", "strategy": "vote", "total": 1000}
        job |= {"failed": 0, "disagreement_rate": 0.2, "cost_usd": 2, "reason": "[/] \x1b[2J waits"}
        with progress.show_progress() as update:
            for now in range(seconds):
                update(SimpleNamespace(**job, remaining=1000 - now))
        out, err = capsys.readouterr()
        assert out == ""
        return err

    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    return follow


def test_progress_in_a_log_is_a_few_plain_lines(follow):
    lines = follow(600).splitlines()
    assert 8 < len(lines) < 16
    assert lines[0] == (
        "5/1,000 items, 20% disagreement, cost $2.00 (simulated, not billed), about 17 min left. "
        "[/] \\u001b[2J waits"
    )


def test_progress_in_a_terminal_is_a_bar(follow, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    shown = follow(30)
    assert "━" in shown and "29/1,000 items" in shown and "\x1b[2J" not in shown


def test_progress_in_a_notebook_rewrites_one_line(follow, monkeypatch):
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    shown = follow(3)
    assert (shown.count("\r"), shown.count("\n")) == (3, 1) and "\x1b" not in shown
