"""The strategies for outputs."""

import json
from collections.abc import Generator
from itertools import count
from typing import Any

from tiebreak.review.answers import failure_of
from tiebreak.review.calls import Finished, Step
from tiebreak.review.items import Item
from tiebreak.review.settings import JobSettings
from tiebreak.review.text import delimit, holds_quote
from tiebreak.review.verdicts import ConfirmedIssue, CriticReport, Flag, Verdict

_Play = Generator[list[Step], list[Finished], Verdict]


def empty_output() -> Verdict:
    finding = {"dimension": "completeness", "severity": "high", "description": "No output."}
    return Verdict(
        "decided",
        decided_by="empty",
        confidence=1.0,
        passed=False,
        quality_score=0,
        confirmed_issues=[_issue(finding, [])],
    )


def single_critic(settings: JobSettings, item: Item) -> _Play:
    (critic,) = yield [Step("critic", "critique")]
    if not critic.reply:
        return Verdict("failed", error=failure_of(critic))
    (report,) = _reports(item, [critic])
    flags = report["flags"]
    unfounded = bool(flags) and not any(flag["quote_found"] for flag in flags)
    return Verdict(
        "needs_review" if unfounded else "decided",
        decided_by="single",
        confidence=report["confidence"],
        passed=not flags,
        quality_score=report["score"],
        confirmed_issues=[_issue(dict(flag), [flag]) for flag in flags],
        critics=[report],
        error="the critic quoted words that are not in the output" if unfounded else None,
    )


def panel(settings: JobSettings, item: Item) -> _Play:
    critics = yield [Step(critic.name, "critique") for critic in settings.critics]
    reports = _reports(item, critics)
    replies = [critic.reply for critic in critics if critic.reply]
    if not replies:
        return Verdict("failed", error=failure_of(*critics), critics=reports)

    flags = [flag for report in reports for flag in report["flags"]]
    if flags or settings.always_adjudicate:
        subjects = tuple(flag["id"] for flag in flags)
        step = Step("adjudicator", "adjudicate", brief=_docket(reports), subjects=subjects)
        (adjudicator,) = yield [step]
        if not adjudicator.reply:
            error = failure_of(*critics, adjudicator)
            return Verdict("failed", error=error, critics=reports, disagreed=bool(flags))
        verdict = _ruling(adjudicator.reply, flags)
    else:
        verdict = Verdict(
            "decided",
            decided_by="consensus",
            confidence=min(reply["confidence"] for reply in replies),
            passed=True,
            quality_score=min(reply["score"] for reply in replies),
        )
    verdict.critics = reports
    verdict.disagreed = bool(flags)
    if missing := failure_of(*critics):
        verdict.status = "needs_review"
        verdict.error = "; ".join(filter(None, (missing, verdict.error)))
    return verdict


def _reports(item: Item, critics: list[Finished]) -> list[CriticReport]:
    numbers = count(1)
    reports: list[CriticReport] = []
    for critic in critics:
        role, reply = critic.step.role, critic.reply or {}
        flags: list[Flag] = [
            {
                "id": f"F{next(numbers)}",
                "critic": role,
                "dimension": flag.get("dimension", role),
                "description": flag["description"],
                "severity": flag["severity"],
                "quote": flag["quote"],
                "quote_found": holds_quote(item.output or "", flag["quote"]),
            }
            for flag in reply.get("flags", ())
        ]
        reports.append(
            {
                "critic": role,
                "score": reply.get("score"),
                "confidence": reply.get("confidence"),
                "flags": flags,
                "error": critic.error,
            }
        )
    return reports


def _docket(reports: list[CriticReport]) -> str:
    entries = [
        {"critic": report["critic"], "score": report["score"], "flags": report["flags"]}
        for report in reports
        if report["error"] is None
    ]
    return delimit("reports", json.dumps(entries, ensure_ascii=False))


def _issue(finding: dict[str, Any], flags: list[Flag]) -> ConfirmedIssue:
    return {
        "dimension": finding["dimension"],
        "severity": finding["severity"],
        "description": finding["description"],
        "critics": list(dict.fromkeys(flag["critic"] for flag in flags)),
        "flags": [flag["id"] for flag in flags],
        "quotes": [flag["quote"] for flag in flags if flag["quote"] and flag["quote_found"]],
    }


def _ruling(reply: dict[str, Any], flags: list[Flag]) -> Verdict:
    issues = [
        _issue(finding, [flag for flag in flags if flag["id"] in finding["flags"]])
        for finding in reply["confirmed_issues"]
    ]
    confirmed = {flag_id for issue in issues for flag_id in issue["flags"]}
    reasons = {dismissal["flag"]: dismissal["reason"] for dismissal in reply["dismissed_flags"]}
    unconfirmed = [flag for flag in flags if flag["id"] not in confirmed]
    skipped = [flag["id"] for flag in unconfirmed if flag["id"] not in reasons]
    return Verdict(
        "needs_review" if skipped else "decided",
        decided_by="adjudicator",
        confidence=reply["confidence"],
        # A flag that nobody ruled on may be real, so the output has not passed.
        passed=None if skipped and not issues else not issues,
        quality_score=reply["quality_score"],
        confirmed_issues=issues,
        dismissed_flags=[
            {**flag, "reason": reasons[flag["id"]]} for flag in unconfirmed if flag["id"] in reasons
        ],
        error=f"the adjudicator did not rule on {', '.join(skipped)}" if skipped else None,
    )
