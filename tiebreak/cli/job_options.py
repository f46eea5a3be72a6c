"""A job's options as flags. One that is not given is left out, so that job.toml shows through.

@with_job_options(without=["strategy"])
def command(file: str, options: "Options") -> None: ...

app.command(cls=Sectioned)(command)
"""

import csv
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from tiebreak.cli.flags import Command, section, with_flags
from tiebreak.review.errors import InputError

if TYPE_CHECKING:
    from tiebreak.options import Options

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead with a job expected to pass $25.")]

_MANY = list[str]
# fmt: off
_JOB = section(
    "The job",
    ("--config", str, "FILE", "A job.toml that holds any of these options. Flags win over it."),
    ("--simulate/--no-simulate", bool, None, "Make up the replies: no key, no cost."),
    ("--replay/--no-replay", bool, None, "Serve the answers recorded in each item's `samples`."),
    ("--sample", int, "N", "Run a pilot on N random items."),
    ("--seed", int, "N", "Fixes the sample, and simulated and replayed replies."),
)
_STRATEGY = section(
    "Strategy",
    ("--strategy", str, "NAME", "For questions: self-relay (default), gated, vote, relay, single. "
        "For outputs: panel (default), single-critic."),
    ("--threshold", float, "C", "gated: one solver stands at this confidence (0.75)."),
    ("--rounds", int, "N", "relay: the number of rounds (2)."),
    ("--share", str, "WHAT", "relay: pass on each mental-model (default) or the thinking."),
    ("--always-adjudicate/--no-always-adjudicate", bool, None, "panel: also when nobody flags."),
    ("--review-below", float, "C", "Send less confident verdicts to needs_review."),
)
_REVIEW = section(
    "What to ask",
    ("--instruction", str, "TEXT", "What every role is told about the task."),
    ("--choices", _MANY, "A,B,C", "The allowed answers. Repeat the flag if they hold commas."),
    ("--answer-type", str, "TYPE", "auto, text, choice, boolean, number, date, list, set or math."),
    ("--tolerance", float, "SHARE", "Numbers this close agree: 0.01 is 1%."),
    ("--quote/--no-quote", bool, None, "Ask for a supporting quote, and check it."),
    ("--field", _MANY, "NAME[:TYPE]=QUESTION", "A named answer. TYPE may be choices: a,b,c. "
        "Repeatable."),
    ("--critic", _MANY, "NAME=MANDATE", "A critic of your own panel. Repeatable."),
)
_MODELS = section(
    "Models",
    ("--model", str, "MODEL", "For every role: a Claude model, openai:NAME, gemini:NAME or "
        "local:NAME."),
    ("--role", _MANY, "ROLE=MODEL", "One role's model. `solver` or `critic` sets them all. "
        "Repeatable."),
    ("--preset", str, "NAME", "economy (cheap first opinions) or diverse (several vendors)."),
    ("--effort", str, "LEVEL", "none, minimal, low, medium, high, xhigh or max."),
    ("--role-effort", _MANY, "ROLE=LEVEL", "One role's effort. Repeatable."),
    ("--thinking-budget", int, "TOKENS", "For models that take a fixed thinking budget."),
    ("--max-tokens", int, "TOKENS", "The longest reply, thinking included."),
)
_SPENDING = section(
    "Cost and pace",
    ("--max-cost", str, "USD", "A hard cap. The job pauses when no next call fits."),
    ("--batch/--no-batch", bool, None, "Use Anthropic's Message Batches: half price, slower."),
    ("--reuse/--no-reuse", bool, None, "Take stored replies to identical requests, at no cost."),
    ("--price", _MANY, "MODEL=INPUT,OUTPUT", "Dollars for a million tokens. Repeatable."),
    ("--rate-limit", _MANY, "MODEL=REQUESTS[,INPUT,OUTPUT]", "The most requests, and input and "
        "output tokens, in a minute. Repeatable."),
    ("--max-in-flight", int, "N", "The most calls at once."),
    ("--timeout", float, "SECONDS", "The longest that one call may take."),
)
_INPUT = section(
    "Reading the input",
    ("--question", str, "COLUMN", "The column of questions to answer."),
    ("--output", str, "COLUMN", "The column of outputs to audit."),
    ("--prompt", str, "COLUMN", "The prompt that each output answers."),
    ("--context", _MANY, "COLUMN", "Sources or rules to judge by. Repeatable."),
    ("--reference", str, "COLUMN", "The gold answer, which no model sees."),
    ("--id", _MANY, "COLUMN", "What names an item; `row` is its number. Repeatable."),
    ("--template", str, "TEXT", "Build each item from columns: 'Is {drug} safe in {condition}?'"),
    ("--skip-invalid/--no-skip-invalid", bool, None, "Store bad rows as failed, and go on."),
    ("--format", str, "NAME", "jsonl, json, csv, tsv, xlsx, parquet, lines or document."),
    ("--sheet", str, "NAME", "The workbook's sheet."),
    ("--encoding", str, "NAME", "The text's encoding, such as cp1252."),
)
# fmt: on
JOB_FLAGS = [*_JOB, *_STRATEGY, *_REVIEW, *_MODELS, *_SPENDING, *_INPUT]
INPUT_KEYS = [flag.key for flag in _INPUT]


def with_job_options(*, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Fills a command's `options` parameter. `without` names flags to omit, such as "max_cost"."""
    return with_flags("options", [f for f in JOB_FLAGS if f.key not in without], _as_options)


def _as_options(given: dict[str, Any]) -> "Options":
    if choices := given.get("choices"):
        given["choices"] = _split(choices[0]) if len(choices) == 1 else choices
        if len(given["choices"]) < 2:
            raise _misspelt("choices", choices[0])
    roles: dict[str, dict[str, str]] = {}
    for key, setting in (("role", "model"), ("role_effort", "effort")):
        for role, value in _pairs(given, key):
            roles.setdefault(role, {})[setting] = value
    limited = ("requests", "input_tokens", "output_tokens")
    structured = {
        "roles": roles,
        "fields": [_field(*pair) for pair in _pairs(given, "field", needs_value=False)],
        "critics": [{"name": name, "mandate": text} for name, text in _pairs(given, "critic")],
        "prices": _by_model(given, "price", ("input", "output"), counts=(2,)),
        "limits": _by_model(given, "rate_limit", limited, counts=(1, 3)),
    }
    return cast("Options", given | {key: value for key, value in structured.items() if value})


def _split(text: str) -> list[str]:
    row = next(csv.reader([text.replace("\n", " ").replace("\r", " ")], skipinitialspace=True))
    return [each.strip() for each in row]


def _misspelt(key: str, text: str) -> InputError:
    flag = next(flag for flag in JOB_FLAGS if flag.key == key)
    return InputError(f"{flag.name} takes {flag.metavar}, not {text!r}.")


def _pairs(given: dict[str, Any], key: str, *, needs_value: bool = True) -> list[tuple[str, str]]:
    pairs = []
    for text in given.pop(key, ()):
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or (needs_value and not value):
            raise _misspelt(key, text)
        pairs.append((name, value))
    return pairs


def _field(head: str, question: str) -> dict[str, Any]:
    name, _, kind = (part.strip() for part in head.partition(":"))
    typed = {"choices": _split(kind)} if "," in kind else {"type": kind or "auto"}
    return {"name": name, "question": question, **typed}


def _by_model(
    given: dict[str, Any], key: str, names: tuple[str, ...], counts: tuple[int, ...]
) -> dict[str, dict[str, str]]:
    found = {}
    for model, text in _pairs(given, key):
        if len(numbers := _split(text)) not in counts:
            raise _misspelt(key, f"{model}={text}")
        found[model] = {name: n for name, n in zip(names, numbers, strict=False) if n}
    return found
