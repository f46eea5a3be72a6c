"""An eval on recordings alone: no stack, no key, and as many draws as it takes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tiebreak.evals.recordings import Recording, read_recording
from tiebreak.evals.replay import Cast, caveats, replay
from tiebreak.evals.running import items_of
from tiebreak.evals.scores import Report, compare
from tiebreak.evals.setups import Setup, baseline_first
from tiebreak.options import JobOptions
from tiebreak.plan import Plan
from tiebreak.review.errors import InputError
from tiebreak.review.settings import JobSettings

DRAWS = 100


def evaluate_recordings(
    source: str,
    setups: Sequence[Setup],
    assignments: Sequence[str],
    draws: int = DRAWS,
    baseline: str | None = None,
) -> Report:
    """Each assignment is ROLE=FILE. Where `single` is a set-up, every file is scored alone."""
    recorded = dict(map(_assigned, assignments))
    if draws < 1:
        raise InputError("--draws must be 1 or more.")
    parsed = [JobOptions(**{**setup.options, "replay": True}) for setup in setups]
    if any(setup.options["roles"] or setup.options.get("preset") for setup in setups):
        raise InputError("Recordings play the roles here, so use --recorded ROLE=FILE for models.")
    plan = Plan(source, parsed[0], ())
    items, prices = list(items_of(plan)), plan.settings.prices
    own = Recording(Path(source).stem, items, prices)
    files = {Path(source).resolve(): own}
    for path in recorded.values():
        if (place := Path(path).resolve()) not in files:
            files[place] = read_recording(path, parsed[0].input, prices)
    players = {role: files[Path(path).resolve()] for role, path in recorded.items()}

    casts = []
    for setup, options in zip(setups, parsed, strict=True):
        settings = options.settings("question", ())
        if settings.strategy != "single":
            casts.append(Cast(setup.name, settings, _parts(settings, players, own)))
            continue
        alone = Cast(setup.name, settings, {"solver_a": own})
        casts.append(alone)
        for place, other in list(files.items())[1:]:
            name = f"single {place.name if other.model == own.model else other.model}"
            casts.append(replace(alone, name=name, parts={"solver_a": other}))
    roles = {role for cast in casts if len(cast.parts) > 1 for role in cast.parts}
    if unknown := sorted(players.keys() - roles - {"solver"}):
        raise InputError(f"No set-up here has a role {unknown[0]!r} for a recording to play.")

    casts = [casts[i] for i in baseline_first([cast.name for cast in casts], baseline)]
    seed = plan.settings.seed
    scores = [result.score for result in replay(casts, items, range(seed, seed + draws))]
    notes = caveats(casts)
    if any(s.spend.cost_usd is not None and s.spend.input_tokens is None for s in scores):
        notes.append("No input tokens were recorded, so dollars are for output only.")
    return compare(plan.name, "replayed", scores, notes)


def _assigned(text: str) -> tuple[str, str]:
    role, _, path = text.partition("=")
    if not (role and path):
        raise InputError(f"--recorded takes ROLE=FILE, not {text!r}.")
    return role.strip(), str(Path(path).expanduser())


def _parts(
    settings: JobSettings, players: Mapping[str, Recording], own: Recording
) -> dict[str, Recording]:
    solver = players.get("solver", own)
    return {
        role: players.get(role, solver if role.startswith("solver") else own)
        for role in settings.role_names
    }
