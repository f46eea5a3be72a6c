"""Results go to standard output and all else to standard error, always as plain text."""

import json
import shutil
import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from tiebreak.reports.wording import printable

FAILED, BAD_INPUT, GATE_MISSED = 1, 2, 3

JobId = Annotated[str, typer.Argument(metavar="JOB", help="The job's id.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def show(*lines: str) -> None:
    show_lines(lines)


def show_lines(lines: Iterable[str]) -> None:
    sys.stdout.writelines(printable(line) + "\n" for line in lines)
    sys.stdout.flush()


def show_json(value: Any) -> None:
    show(json.dumps(value))


def tell(*lines: str) -> None:
    sys.stderr.writelines(printable(line) + "\n" for line in lines)
    sys.stderr.flush()


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def confirm(question: str) -> None:
    """Return only on a yes."""
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().casefold() not in ("y", "yes"):
        tell("Nothing was done.")
        raise typer.Exit(FAILED)


def table_width() -> int | None:
    """None for a pipe or a file, where nothing needs cutting."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None
