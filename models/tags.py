"""The words under which a verdict can be found. Writing and filtering both spell them here."""

from hashlib import blake2b

from tiebreak.review.verdicts import Verdict

_LONGEST_VALUE = 40


def tag(job: str, facet: str, value: object, field: str = "") -> str:
    """The job is part of a tag so that the index, and the planner's statistics, are per job."""
    text = " ".join(str(value).casefold().split())
    if len(text) > _LONGEST_VALUE:
        text = blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()
    return f"{job} {facet}{field and '.'}{field}={text}"


def confidence_tags(job: str, field: str, least: float, most: float) -> list[str]:
    """One of these is on every verdict whose field has a confidence in this range."""
    return [tag(job, "percent", n, field) for n in range(int(least * 100), int(most * 100) + 1)]


def tags_of(job: str, verdict: Verdict) -> list[str]:
    facets = {
        "status": verdict.status,
        "by": verdict.decided_by,
        "answer": verdict.answer,
        "passed": verdict.passed,
    }
    tags = [tag(job, facet, value) for facet, value in facets.items() if value is not None]
    for name, field in verdict.fields.items():
        tags.append(tag(job, "answer", field["answer"], name))
        tags.append(tag(job, "by", field["decided_by"], name))
        if (confidence := field["confidence"]) is not None:
            tags += confidence_tags(job, name, confidence, confidence)
    for issue in verdict.confirmed_issues:
        tags.append(tag(job, "dimension", issue["dimension"]))
        tags.append(tag(job, "severity", issue["severity"]))
    return list(dict.fromkeys(tags))
