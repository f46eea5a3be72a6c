"""Fitting the gate: from a labelled file, a recording, or a job that people have checked."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from tiebreak.client import Client, Job, Trail
from tiebreak.evals import gate
from tiebreak.evals.gate import Labelled
from tiebreak.evals.grading import Key, answers_of, check_references
from tiebreak.evals.recordings import Recording
from tiebreak.evals.replay import Cast, caveats, play_once
from tiebreak.evals.running import Runner, items_of
from tiebreak.evals.scores import MODE_NOTES, Report
from tiebreak.evals.setups import fitted
from tiebreak.evals.stats import SIGNIFICANCE
from tiebreak.evals.stored import Ended
from tiebreak.options import JobOptions, merged_options
from tiebreak.plan import Plan
from tiebreak.review.calls import Step
from tiebreak.review.errors import InputError
from tiebreak.review.items import Item
from tiebreak.review.settings import PLAIN_FIELD, SOLVERS, Frozen, JobSettings, Mode

GATED_ROLE = SOLVERS[0]
_FEWEST_ITEMS = 10


class Goal(Frozen):
    target_error: float = Field(0.05, gt=0, lt=1)
    assurance: float = Field(0.9, ge=0.5, lt=1)
    held_out: float = Field(0.5, gt=0, lt=1)
    seed: int = 0


def plan_calibration(client: Client, source: str, flags: Mapping[str, Any]) -> Plan:
    """Self-relay runs on every item, which shows what an escalation would recover."""
    options = {"strategy": "self-relay", **merged_options(**flags)}
    if options["strategy"] == "gated":
        options["strategy"] = "self-relay"
    JobOptions(**{**flags, "strategy": options["strategy"]}).settings("question", ())
    plan = client.plan(source, **fitted(options))
    _check_strategy(plan.settings)
    check_references(items_of(plan), plan.settings)
    _check_count(plan.total)
    return plan


def calibrate_plan(runner: Runner, plan: Plan, goal: Goal) -> Report:
    if plan.settings.mode == "replayed":
        return _calibrate_recording(plan, goal)
    (job,) = runner.run([("calibration", plan)])
    return calibrate_job(runner, job, goal) | {"source": plan.name}


def calibrate_job(runner: Runner, job: Job, goal: Goal) -> Report:
    """On people's randomly sampled decisions or, where it has none, on the job's references."""
    settings = job.settings
    _check_strategy(settings)
    notes, labels = [], "sampled decisions"
    decided = list(job.trails(decided_by="human"))
    answers = [
        _labelled(trail, settings, trail.row.answer) for trail in decided if trail.row.sampled
    ]
    if picked := len(decided) - len(answers):
        notes.append(f"{picked:,} decisions on items that were not drawn at random are left out.")
    if len(answers) < job.status().total and _has_references(job):
        runner.finish(job)
        answers, notes, labels = _by_references(job), [], "references"
    elif not answers:
        raise InputError(
            f"Job {job.id} has no randomly sampled decisions, and not every item has a reference. "
            "Check a random sample on its page (`tiebreak serve`). Decisions on items picked in "
            "any other way would bias the fit."
        )
    _check_count(len(answers))
    about = {"source": job.status().name, "job": job.id, "labels": labels}
    return about | _report(answers, goal, settings.mode, settings.model_for(GATED_ROLE), notes)


def label_recording(cast: Cast, items: Sequence[Item], seed: int) -> list[Labelled]:
    """One sample for each question, as a replayed job with this seed would draw it."""
    answers = []
    for item in items:
        if item.problem:
            continue
        key = Key(cast.settings, item.reference)
        first = cast.parts[GATED_ROLE].pick(item.id, seed, Step(GATED_ROLE, "solve"))
        after = None
        if "resolver" in cast.parts:
            after = key.is_right(PLAIN_FIELD, play_once(cast, item, seed).answer)
        confidence = first.confidence if first.answer else None
        answers.append(Labelled(confidence, key.is_right(PLAIN_FIELD, first.answer), after))
    return answers


def _calibrate_recording(plan: Plan, goal: Goal) -> Report:
    items, settings = list(items_of(plan)), plan.settings
    recording = Recording(Path(plan.name).stem, items, {})
    cast = Cast(settings.strategy, settings, dict.fromkeys(settings.role_names, recording))
    answers = label_recording(cast, items, settings.seed)
    _check_count(len(answers))
    about = {"source": plan.name, "job": None, "labels": "references"}
    return about | _report(answers, goal, "replayed", recording.model, caveats([cast]))


def _has_references(job: Job) -> bool:
    """On every item, since a labelled part may not be a fair sample."""
    return all(row.reference or not row.question for row in job.verdicts())


def _by_references(job: Job) -> list[Labelled]:
    check_references((Ended.of(trail).item for trail in job.trails()), job.settings)
    answers = []
    for trail in job.trails():
        # A person's sampled decision corrects the reference.
        label = trail.row.answer if trail.row.sampled else trail.row.reference
        if trail.calls:
            answers.append(_labelled(trail, job.settings, label))
    return answers


def _labelled(trail: Trail, settings: JobSettings, label: str | None) -> Labelled:
    key = Key(settings, label)
    replies = [call.reply for call in trail.calls if call.role == GATED_ROLE and call.reply]
    given = replies[-1]["answers"] if replies else {}
    stated: list[Any] = [
        field["confidence"] if field["answer"] else None for field in given.values()
    ]
    right = key.all_right({name: field["answer"] for name, field in given.items()})
    roles = {call.role for call in trail.calls}
    # A vote ends otherwise than the gated strategy would.
    escalated = SOLVERS[1] in roles and "resolver" in settings.role_names
    after = key.all_right(answers_of(Ended.of(trail).verdict)) if escalated else None
    return Labelled(None if None in stated else min(stated, default=None), right, after)


def _report(
    answers: list[Labelled], goal: Goal, mode: Mode, model: str, notes: list[str]
) -> Report:
    seen, unseen = gate.split(answers, goal.held_out, goal.seed)
    threshold = gate.fit(seen, goal.target_error, goal.assurance)
    held_out = gate.measure(unseen, threshold)
    return {
        "kind": "calibration",
        "mode": mode,
        "model": model,
        "items": len(answers),
        "target_error": goal.target_error,
        "assurance": goal.assurance,
        "threshold": threshold,
        "fit": gate.measure(seen, threshold),
        "held_out": held_out,
        "findings": [_on_threshold(threshold, seen, goal, mode), *_on_held_out(held_out, goal)],
        "notes": [*filter(None, [MODE_NOTES.get(mode)]), *notes],
    }


def _on_threshold(threshold: float | None, seen: list[Labelled], goal: Goal, mode: Mode) -> str:
    aim = f"{goal.target_error * 100:g}% error with {goal.assurance * 100:g}% assurance"
    if threshold is not None:
        advice = f"Use --strategy gated --threshold {threshold} with the same model and settings."
        if mode == "simulated":
            advice = "They are made up, so do not use this threshold."
        return f"Answers at a confidence of {threshold} or more are within {aim}. {advice}"
    usable = sum(answer.confidence is not None for answer in seen)
    fewest = gate.fewest_to_certify(goal.target_error, goal.assurance)
    if not usable:
        why = "No answer states a confidence."
    elif usable < fewest:
        why = (
            f"It takes {fewest:,} answers to fit on, even with none wrong, and there are {usable}."
        )
    else:
        why = "Even the surest answers are wrong too often, or too few to tell."
    return f"No threshold meets {aim}. {why} Keep the second opinion on every item."


def _on_held_out(held_out: dict[str, Any], goal: Goal) -> list[str]:
    findings = []
    if held_out["auroc"] is None:
        findings.append(
            "Whether confidence carries a signal is unknown: that takes both right and wrong "
            "answers with a stated confidence."
        )
    elif held_out["auroc_p_value"] >= SIGNIFICANCE:
        findings.append(
            f"Confidence carries no signal on these items (AUROC {held_out['auroc']:.2f}, within "
            "noise of 0.5 or below): a gate picks no better than chance."
        )
    if held_out["accepted"] and held_out["error_interval"][0] > goal.target_error:
        findings.append("The held-out error is clearly above the target. Do not use this gate.")
    return findings


def _check_strategy(settings: JobSettings) -> None:
    if GATED_ROLE not in settings.role_names:
        raise InputError(
            f"The gate reads {GATED_ROLE}'s confidence, and {settings.strategy} has no such role. "
            "Calibrate on questions, with single, self-relay, gated or vote."
        )


def _check_count(count: int) -> None:
    if count < _FEWEST_ITEMS:
        raise InputError(
            f"Calibration needs at least {_FEWEST_ITEMS} labelled items, and usually a few "
            f"hundred. There are {count}."
        )
