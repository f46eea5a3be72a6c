"""Filtered pages hold the right rows, whichever way they are found."""

import threading

import pytest

from support.replies import finish, numbered, solved, subject
from tiebreak.evals.rig import eventually


def positions(job, **asked):
    return [row.position for row in job.page(**asked)]


def test_pending_items_are_the_open_and_the_unstarted_ones_that_nobody_decided(client, provider):
    release = threading.Event()
    held = {"q1", "q4"}
    provider.script = lambda asked: solved("1", until=release if subject(asked) in held else None)
    job = client.submit(numbered(9), max_in_flight=4)
    try:
        eventually(lambda: job.status().decided == 3 and provider.in_flight == 4)
        assert positions(job, status="pending") == [2, 5, 6, 7, 8, 9]
        assert positions(job, status="pending", after=2, limit=2) == [5, 6]
        assert positions(job, status="pending", before=7, limit=2) == [5, 6]
        assert positions(job, status="pending", search="Q4") == [5]
        assert positions(job, status="pending", answer="1") == []

        job.cancel()
        job.decide("q1", answer="2")
        job.decide("q7", answer="2")
        assert positions(job, status="pending") == [5, 6, 7, 9]
    finally:
        release.set()


def test_a_page_is_the_same_however_far_apart_its_rows_lie(client, provider, monkeypatch):
    rare = [2, 3, 11, 19, 20]
    provider.script = lambda asked: solved("a" if int(subject(asked)[1:]) + 1 in rare else "b")
    job, _ = finish(client, numbered(20))

    for reach in (1, 3, 100):
        monkeypatch.setattr("tiebreak.models.verdicts._NEARBY_A_ROW", reach)
        for place in range(22):
            later, earlier = [p for p in rare if p > place], [p for p in rare if p < place]
            assert positions(job, answer="a", after=place, limit=2) == later[:2]
            assert positions(job, answer="a", before=place, limit=2) == earlier[-2:]
        assert positions(job, answer="a", after=3, before=20, limit=3) == [11, 19]
        assert positions(job, answer="a", after=2**31 - 1) == []


@pytest.mark.parametrize("reach", [0, 300], ids=["by index", "by reading on"])
def test_confidence_is_filtered_by_the_named_field_alone(client, provider, monkeypatch, reach):
    monkeypatch.setattr("tiebreak.models.verdicts._NEARBY_A_ROW", reach)
    provider.script = lambda asked: solved(
        {"low": {"answer": "x", "confidence": 0.29}, "high": {"answer": "y", "confidence": 0.9}}
    )
    job, _ = finish(client, numbered(1), fields=[{"name": "low"}, {"name": "high"}])

    assert positions(job, field="low", max_confidence=0.5) == [1]
    assert positions(job, field="high", max_confidence=0.5) == []
    assert positions(job, field="high", min_confidence=0.5, max_confidence=0.9) == [1]
    assert positions(job, field="low", min_confidence=0.29, max_confidence=0.29) == [1]
    assert positions(job, field="high", min_confidence=0.901) == []
    assert positions(job, field="high", min_confidence=0.9, max_confidence=0.1) == []
