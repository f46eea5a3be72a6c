"""The set-ups that an eval compares, from the strategies, presets and job files named."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from tiebreak.evals.known_errors import ERRORS
from tiebreak.inputs import InputOptions, read_items
from tiebreak.inputs.files import STANDARD_INPUT
from tiebreak.options import ONLY_FOR, JobOptions, Submission, merged_options, parse
from tiebreak.review.errors import InputError
from tiebreak.review.items import ItemKind
from tiebreak.review.settings import JobSettings

PLAIN = {"question": "single", "output": "single-critic"}
_USUAL = {"question": "self-relay", "output": "panel"}


@dataclass(frozen=True, slots=True)
class Setup:
    name: str
    options: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Named:
    strategies: Sequence[str] = ()
    presets: Sequence[str] = ()
    configs: Sequence[Path] = ()


def choose(source: str, named: Named, flags: Mapping[str, Any]) -> list[Setup]:
    """The baseline first. Strategies and presets take all else from the first job file."""
    if source == STANDARD_INPUT:
        raise InputError("An eval reads its items once for each set-up, so it needs a file.")
    files = [merged_options(config=path, **flags) for path in named.configs]
    for path in named.configs:
        _check_job_file(source, path)
    shared = files[0] if files else merged_options(**flags)
    stated = [*files, shared, *({"strategy": strategy} for strategy in named.strategies)]
    for strategy in named.strategies:
        parse(JobSettings, {"strategy": strategy})
    kinds = {JobOptions(**options).kind for options in stated} - {None}
    if len(kinds) > 1:
        raise InputError("Some set-ups answer questions and some audit outputs. Name one kind.")
    kind = kinds.pop() if kinds else None
    kind = kind or _kind_of(source, JobOptions(**shared).input)
    usual = shared.get("strategy", _USUAL[kind])

    wanted = {strategy: {**shared, "strategy": strategy} for strategy in named.strategies}
    wanted |= {preset: {**shared, "strategy": usual, "preset": preset} for preset in named.presets}
    for name, options in zip(_file_names(named.configs), files, strict=True):
        if (own_setup := {"strategy": _USUAL[kind], **options}) not in wanted.values():
            wanted[name] = own_setup
    plain = PLAIN[kind]
    if [options["strategy"] for options in wanted.values()] in ([], [plain]):
        wanted[_USUAL[kind]] = {**shared, "strategy": _USUAL[kind]}
    if len(wanted) == 1 or plain in wanted:
        wanted = {plain: {**shared, "strategy": plain}, **wanted}

    cap = {"max_cost": lowest_cap(wanted.values())}
    setups = [Setup(name, fitted(options | cap)) for name, options in wanted.items()]
    for role in flags.get("roles") or ():
        if not any(role in setup.options["roles"] for setup in setups):
            raise InputError(f"None of these set-ups has a role {role!r}: {', '.join(wanted)}.")
    return setups


def lowest_cap(options: Iterable[Mapping[str, Any]]) -> Decimal | None:
    """A job file's cap bounds the whole eval, as the flag does."""
    caps = [parse(Submission, {"max_cost": each.get("max_cost")}).max_cost for each in options]
    return min(filter(None, caps), default=None)


def fitted(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that bear on their strategy, so that changing another pays for nothing again.

    Reuse is off: it would hide the cost.
    """
    strategy = options["strategy"]
    kept = {
        key: value
        for key, value in options.items()
        if key != "reuse" and ONLY_FOR.get(key, strategy) == strategy
    }
    bare = parse(JobSettings, {key: kept[key] for key in ("strategy", "critics") if key in kept})
    names = {*bare.role_names, "critic" if bare.kind == "output" else "solver"}
    roles = {name: role for name, role in kept.get("roles", {}).items() if name in names}
    return {**kept, "roles": roles}


def baseline_first(names: Sequence[str], baseline: str | None) -> list[int]:
    if baseline is not None and baseline not in names:
        raise InputError(f"--baseline must be one of: {', '.join(map(repr, names))}.")
    return sorted(range(len(names)), key=lambda index: names[index] != baseline)


def _check_job_file(source: str, path: Path) -> None:
    """As it stands, since `fitted` would drop a misspelt role without a word."""
    options = JobOptions(config=path)
    options.settings(options.kind or _kind_of(source, options.input), ())


def _file_names(paths: Sequence[Path]) -> list[str]:
    names = [path.name for path in paths]
    return names if len(set(names)) == len(names) else [str(path) for path in paths]


def _kind_of(source: str, options: InputOptions) -> ItemKind:
    """Outputs are scored on their known errors, so a file with none holds questions."""
    if options.output:
        return "output"
    try:
        return "output" if ERRORS in read_items(source, options, "output").columns else "question"
    except InputError:
        return "question"
