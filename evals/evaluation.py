"""An eval from start to finish: on a file, on stored jobs, or on recordings alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from tiebreak.client import Job, Plan
from tiebreak.evals.audits import Audit, compare_audits
from tiebreak.evals.grading import check_references
from tiebreak.evals.known_errors import annotation_of, read_annotations
from tiebreak.evals.matching import Judge, Matcher, by_keywords, choose_matcher
from tiebreak.evals.recordings import Recording
from tiebreak.evals.replay import Cast, caveats
from tiebreak.evals.running import Runner, items_of
from tiebreak.evals.scores import Report, Score, compare
from tiebreak.evals.setups import PLAIN, Setup, baseline_first
from tiebreak.evals.stored import StoredRun
from tiebreak.reports.preview import plan_to_json
from tiebreak.reports.wording import count, mode_notice, money
from tiebreak.review.errors import InputError
from tiebreak.review.items import Item
from tiebreak.review.settings import JobSettings


@dataclass(frozen=True, slots=True)
class Scoring:
    baseline: str | None = None
    matcher: Matcher | None = None
    judge_model: str | None = None


@dataclass(frozen=True, slots=True)
class Planned:
    """An eval that has been read, checked and priced. The first plan is the baseline's."""

    plans: dict[str, Plan]
    judge: Judge | None
    judge_usd: Decimal

    @property
    def expected_usd(self) -> Decimal:
        """If every job ran live from its start."""
        return sum((plan.estimate.presumed for plan in self.plans.values()), self.judge_usd)

    def describe(self) -> Iterator[str]:
        for name, plan in self.plans.items():
            models = dict.fromkeys(map(plan.settings.model_for, plan.settings.role_names))
            size = count(plan.total, plan.settings.kind)
            yield f"{name}: {size} on {', '.join(models)}, about {money(plan.estimate.expected)}."
        if self.judge:
            yield f"The judge: {self.judge.settings.model}, about {money(self.judge_usd)}."
        mode = next(iter(self.plans.values())).settings.mode
        yield mode_notice(mode) or "Jobs that have run before are not paid for again."

    def to_json(self) -> dict[str, Any]:
        setups = [{**plan_to_json(plan), "name": name} for name, plan in self.plans.items()]
        costs = {"judge_usd": float(self.judge_usd), "expected_usd": float(self.expected_usd)}
        return {"strategies": setups, **costs}


def plan_eval(runner: Runner, source: str, setups: Sequence[Setup], scoring: Scoring) -> Planned:
    setups = [setups[i] for i in baseline_first([s.name for s in setups], scoring.baseline)]
    plans: dict[str, Plan] = {}
    for setup in setups:
        plan = runner.client.plan(source, **setup.options)
        if twin := next((name for name in plans if plans[name].digest == plan.digest), None):
            runner.face.say(f"{setup.name} is the same set-up as {twin}, so it runs once.")
        else:
            plans[setup.name] = plan
    first = next(iter(plans.values()))
    for note in first.notes:
        runner.face.say(note)
    items = [_without_text(item) for item in items_of(first)]
    for name, plan in plans.items():
        theirs = items if plan is first else [_without_text(item) for item in items_of(plan)]
        _check(name, theirs, plan.settings, items, first.settings)

    later = Decimal()
    if judge := _judge(items, first.settings, scoring):
        errors = sum(len(annotation_of(item).errors) for item in items)
        later = judge.presumed_cost(errors, runner) * len(plans)
    return Planned(plans, judge, later)


def evaluate(runner: Runner, planned: Planned) -> Report:
    plans = list(planned.plans.items())
    jobs = runner.run(plans, planned.judge_usd, planned.judge.settings if planned.judge else None)
    runs = [StoredRun(name, job) for name, job in zip(planned.plans, jobs, strict=True)]
    return _score(runner, plans[0][1].name, runs, planned.judge)


def evaluate_jobs(runner: Runner, jobs: Sequence[Job], scoring: Scoring) -> Report:
    """Score jobs that exist. Nothing is paid for but a judge that has not yet run."""
    for job in jobs:
        runner.finish(job)
    strategies = [job.settings.strategy for job in jobs]
    names = [
        strategy if strategies.count(strategy) == 1 else f"{strategy} {job.id}"
        for strategy, job in zip(strategies, jobs, strict=True)
    ]
    by_id = {job.id: name for job, name in zip(jobs, names, strict=True)}
    baseline = by_id.get(scoring.baseline or "", scoring.baseline)
    baseline = baseline or next((name for name in names if name in PLAIN.values()), None)
    runs = [StoredRun(names[i], jobs[i]) for i in baseline_first(names, baseline)]
    items, settings = runs[0].items, runs[0].job.settings
    for run in runs:
        _check(run.name, run.items, run.job.settings, items, settings)
    return _score(runner, runs[0].summary.name, runs, _judge(items, settings, scoring))


def _score(runner: Runner, source: str, runs: list[StoredRun], judge: Judge | None) -> Report:
    notes = [note for run in runs for note in run.notes]
    settings = runs[0].job.settings
    if settings.kind == "question":
        scores = [run.score_questions() for run in runs]
        if settings.mode == "replayed":
            recording = Recording(Path(source).stem, runs[0].items, {})
            notes = [*_replay_notes(recording, scores), *notes]
            for score in scores:
                score.models = dict.fromkeys(score.models, recording.model)
        return compare(source, settings.mode, scores, notes)
    audits = [Audit(run.blank_score(), run.ended) for run in runs]
    pairs = [(audit.score.name, audit.pairs()) for audit in audits]
    match = judge.run(runner, pairs) if judge else by_keywords
    report = compare_audits(source, audits, match, notes)
    return report | {
        "matcher": "judge" if judge else "keywords",
        "judge": judge.to_json() if judge else None,
    }


def _judge(items: Sequence[Item], settings: JobSettings, scoring: Scoring) -> Judge | None:
    if settings.kind == "question":
        if scoring.matcher or scoring.judge_model:
            raise InputError("--matcher and --judge-model are for outputs, not questions.")
        return None
    asked = scoring.matcher or ("judge" if scoring.judge_model else None)
    if choose_matcher(map(annotation_of, items), asked) == "keywords":
        return None
    return Judge(settings, scoring.judge_model)


def _check(
    name: str,
    items: Sequence[Item],
    settings: JobSettings,
    base_items: Sequence[Item],
    base: JobSettings,
) -> None:
    if (settings.kind, settings.mode) != (base.kind, base.mode):
        raise InputError(
            f"{name} is a {settings.mode} job on {settings.kind}s, and the baseline a "
            f"{base.mode} one on {base.kind}s. They cannot be compared."
        )
    if settings.kind == "question":
        check_references(items, settings)
    else:
        read_annotations(items)
    if _labels(items, settings) != _labels(base_items, base):
        raise InputError(
            f"{name} has other items or labels than the baseline. A paired comparison needs the "
            "same ones, so give every set-up the same file, id, reference, sample and seed."
        )


def _labels(items: Sequence[Item], settings: JobSettings) -> Mapping[str, object]:
    if settings.kind == "question":
        return {item.id: item.reference for item in items}
    return {item.id: annotation_of(item) for item in items}


def _without_text(item: Item) -> Item:
    return Item(item.id, reference=item.reference, metadata=item.metadata, problem=item.problem)


def _replay_notes(recording: Recording, scores: list[Score]) -> list[str]:
    casts = [Cast(s.name, s.settings, dict.fromkeys(s.models, recording)) for s in scores]
    priced_as = dict.fromkeys(model for score in scores for model in score.models.values())
    return [
        *caveats(casts),
        f"One draw, with {recording.model} in every role, priced as {', '.join(priced_as)}. "
        "Tokens that were not recorded are simulated. For more draws or other models, use "
        "--draws and --recorded.",
    ]
