import re

import pytest
from pytest import approx

from tiebreak.evals import findings
from tiebreak.evals.recordings import read_recording
from tiebreak.evals.replay import replay
from tiebreak.evals.search import cast, choose_on_halves, every_cast
from tiebreak.review.errors import InputError

RIGHT, SPLIT, WRONG = ["1"] * 5, ["2", "3", "4", "5", "6"], ["2"] * 5


def by_name(report):
    return {row["name"]: row for row in report["strategies"]}


def test_each_role_is_played_by_its_own_recording(command, recording):
    cheap = recording("cheap", RIGHT, RIGHT, SPLIT, WRONG, tokens=10)
    strong = recording("strong", RIGHT, RIGHT, RIGHT, RIGHT, tokens=100)
    prices = ["--price", "cheap=0,1", "--price", "strong=0,10"]

    report = command(
        *("eval", cheap, "--recorded", f"resolver={strong}", "--baseline", "single strong"),
        *(*prices, "--json"),
    )

    rows = by_name(report)
    assert {name: row["accuracy"] for name, row in rows.items()} == {
        "single strong": 1,
        "single": 0.5,
        "self-relay": 0.75,
    }
    relay = rows["self-relay"]
    assert relay["token_ratio"] == (8 * 10 + 100) / 400
    assert relay["cost_usd"] == approx((80 + 1000) / 1e6)
    assert relay["disagreement_rate"] == 0.25
    assert relay["agreed_but_wrong"] == {"count": 1, "of": 3, "rate": 1 / 3}
    assert (relay["resolver_right"]["rate"], relay["needs_review"]) == (1, 1)
    assert report["mode"] == relay["mode"] == "replayed"
    assert any("blind sample stands in for the resolver" in note for note in report["notes"])


def test_draws_approach_the_exact_chance(recording):
    # Of the samples 1, 1, 2 any two and a resolver end right; one alone is right 2 times in 3.
    one = read_recording(recording("m", ["1", "1", "2"]))
    items = list(one.items.values())
    single, relay = replay([cast("single", one), cast("self-relay", one)], items, range(1000))

    assert single.score.right == [approx(2 / 3, abs=0.04)]
    assert relay.score.right == [1]
    assert relay.score.spend.calls == approx(2 + 2 / 3, abs=0.04)


def test_more_draws_do_not_narrow_the_interval_as_more_problems_would(command, recording):
    path = recording("m", *[RIGHT] * 8, WRONG, WRONG)
    few, many = (command("eval", path, "--draws", n, "--json")["strategies"][0] for n in (1, 200))
    assert few["interval"] == many["interval"] == approx([0.4902, 0.9433], abs=1e-4)


def test_a_null_answer_agrees_with_nothing_and_unknown_tokens_stay_unknown(command, recording):
    report = command("eval", recording("m", [None] * 3, tokens=None), "--draws", 3, "--json")
    relay = by_name(report)["self-relay"]
    assert (relay["accuracy"], relay["disagreement_rate"], relay["calls"]) == (0, 1, 3)
    assert (relay["token_ratio"], relay["cost_usd"]) == (None, None)


def test_a_recording_too_short_for_its_roles_is_pointed_out(command, recording):
    assert "one sample plays two roles" in command("eval", recording("m", ["1"]), "--draws", 1)


def test_recordings_that_do_not_fit_are_refused(command, recording):
    two, one = recording("two", RIGHT, RIGHT), recording("one", RIGHT)
    with pytest.raises(InputError, match="lacks item 'p1'"):
        command("eval", two, "--recorded", f"resolver={one}")
    with pytest.raises(InputError, match="role 'judge'"):
        command("eval", two, "--recorded", f"judge={two}")
    with pytest.raises(InputError, match="confidence"):
        command("eval", recording("percent", RIGHT, confidence=95), "--draws", 1)


def test_the_search_takes_the_cheapest_that_keeps_up(recording):
    cheap = read_recording(recording("cheap", *[SPLIT] * 4, tokens=1))
    strong = read_recording(recording("strong", *[RIGHT] * 4, tokens=100))
    good = read_recording(recording("good", *[RIGHT] * 4, tokens=30))
    casts = list(every_cast([cheap, strong, good]))

    choices = choose_on_halves(replay(casts, list(cheap.items.values()), range(1)), 3)

    assert len(casts) == 3 + 6 * 3 + 6 * 27
    assert {(c.name, c.token_ratio, c.difference) for c in choices} == {("single: good", 0.3, 0)}


def test_the_search_is_scored_on_problems_that_it_did_not_choose_on(recording):
    cheap = read_recording(recording("cheap", RIGHT, WRONG, tokens=1))
    strong = read_recording(recording("strong", RIGHT, RIGHT, tokens=100))
    casts = [cast("single", cheap), cast("single", strong)]
    choices = choose_on_halves(replay(casts, list(cheap.items.values()), range(1)), 10)
    assert {(c.name, c.accuracy) for c in choices} == {("single: cheap", 0), ("single: strong", 1)}


def test_the_findings_show_what_a_plain_match_loses(recording, capsys):
    path = recording("m", RIGHT, ["1.0"] * 5, confidence=0.9)
    findings.main(["--math", path, "--confidence", path, "--draws", "2", "--splits", "2"])
    printed = capsys.readouterr().out
    assert re.findall(r"\nmajority of five: m +([\d.]+)%.*?\) +([\d.]+)", printed) == [
        ("100.0", "5.00"),
        ("50.0", "5.00"),
    ]
    assert "Mean held-out coverage: 0.000" in printed


def test_the_page_is_marked_keeps_text_as_text_and_fetches_nothing(command, recording, tmp_path):
    path = recording("<b>m", RIGHT, SPLIT, confidence=0.8)
    shown = command("eval", path, "--draws", 2, "--html", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()

    assert "Accuracy and cost (replayed)" in shown
    assert "Replayed from recorded answers" in page
    assert "&lt;b&gt;m" in page
    assert "<b>m" not in page
    assert page.count("<svg") == 2
    assert not re.search(r"src=|href=|url\(", page)
