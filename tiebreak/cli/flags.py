"""Flags that several commands share, declared once and handed to each as one dictionary."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

Command = Callable[..., None]


@dataclass(frozen=True)
class Flag:
    name: str
    type: Any
    metavar: str | None
    help: str
    # Heads the flag's part of --help.
    section: str = ""

    @property
    def key(self) -> str:
        return self.name.split("/")[0].removeprefix("--").replace("-", "_")

    def parameter(self, prefix: str) -> inspect.Parameter:
        option = typer.Option(
            self.name, metavar=self.metavar, help=self.help, rich_help_panel=self.section
        )
        return inspect.Parameter(
            prefix + self.key,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[self.type | None, option],
        )


def section(title: str, *flags: tuple[str, Any, str | None, str]) -> list[Flag]:
    return [Flag(*flag, section=title) for flag in flags]


def with_flags(
    parameter: str, flags: Iterable[Flag], convert: Callable[[dict[str, Any]], Any] = dict
) -> Callable[[Command], Command]:
    """Replace one of a command's parameters with flags. It gets those given, converted."""
    prefix = f"{parameter}_"
    added = [flag.parameter(prefix) for flag in flags]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_gathered(**values: Any) -> None:
            taken = {each.name.removeprefix(prefix): values.pop(each.name) for each in added}
            given = {key: value for key, value in taken.items() if value not in (None, [])}
            command(**values, **{parameter: convert(given)})

        signature = inspect.signature(command, eval_str=False)
        kept = [each for each in signature.parameters.values() if each.name != parameter]
        parameters = [*kept, *added]
        with_gathered.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        with_gathered.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_gathered

    return decorate


class Sectioned(TyperCommand):
    """A command whose help lists its flags under their sections."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for each in self.get_params(ctx):
            if record := each.get_help_record(ctx):
                usual = "Arguments" if each.param_type_name == "argument" else "Options"
                title = getattr(each, "rich_help_panel", None) or usual
                sections.setdefault(title, []).append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)
