"""The commands, gathered."""

from typing import Annotated

import typer

from tiebreak.cli import control, evaluating, processes, quick, reading, running, stack
from tiebreak.cli.terminal import show


def create_app() -> typer.Typer:
    # Without rich markup, help loads fast and usage errors repeat what was typed as plain text.
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_tiebreak)
    for commands in (running, quick, reading, control, evaluating, stack, processes):
        commands.register(app)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        show(f"tiebreak {version('tiebreak')}")
        raise typer.Exit


def _tiebreak(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """A second opinion on thousands of LLM answers, and a third only when the first two disagree.

    Try it without a key: tiebreak ask "What is 17 * 23?" --simulate
    """
