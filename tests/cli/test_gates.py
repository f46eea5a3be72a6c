from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.replies import critique, subject
from tiebreak.simulator import Action


def critic(asked):
    """An output's first word is the severity of its fault, or how its critic behaves."""
    word = subject(asked).split()[0]
    if word == "refused":
        return Action(stop_reason="refusal")
    flag = {"description": "<b> & \x1b", "quote": word, "severity": word, "dimension": "logic"}
    return (
        critique()
        if word == "fine"
        else Action(reply={"flags": [flag], "score": 9, "confidence": 1})
    )


@pytest.fixture
def audit(tiebreak, write, provider):
    provider.script = critic

    def audit(words, *flags, ids="=i{}"):
        rows = [{"id": ids.format(n), "output": f"{w} text"} for n, w in enumerate(words.split())]
        return tiebreak("run", write(rows), "--strategy", "single-critic", "--json", *flags)

    return audit


def test_gates_decide_the_exit_code(audit, tiebreak):
    ungated = audit("fine fine low high refused")
    assert ungated.code == 1 and "gate" not in ungated.json
    for flags, code in {
        "--junit report.xml": 1,
        "--min-pass-rate 0.4": 3,
        "--min-pass-rate 0.4 --max-unjudged 0.2": 0,
        "--min-pass-rate 0.4 --max-unjudged 0.19": 3,
        "--min-pass-rate 0.41 --max-unjudged 1": 3,
        "--min-pass-rate 0.6 --max-unjudged 0.2 --fail-on medium": 0,
        "--fail-on high --max-unjudged 0.2": 3,
        "--fail-on critical --max-unjudged 0.2": 0,
        "--fail-on critical": 3,
    }.items():
        assert tiebreak("wait", ungated.json["id"], *flags.split()).code == code, flags


def test_a_job_that_stops_early_never_passes(audit):
    result = audit("fine", "--max-cost", "0.00001", "--max-unjudged", "1", "--junit", "report.xml")
    assert (result.code, result.json["gate"]["unjudged"]) == (1, 1)
    assert ElementTree.parse("report.xml").find(".//error").get("message") == "pending"


def test_junit_has_a_case_for_each_item_and_gate_whatever_the_text(audit):
    result = audit("fine high refused", "--fail-on", "low", "--junit", "a/b.xml", ids='<"{}\x07]]>')
    suite = ElementTree.parse("a/b.xml").find("testsuite")
    cases = {case.get("name"): [each.tag for each in case] for case in suite.iter("testcase")}
    assert result.code == 3 and list(cases)[:2] == ["severity", "unjudged"]
    assert list(cases.values()) == [["failure"], ["failure"], [], ["failure"], ["error"]]
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["5", "3", "1"]
    assert "high logic: <b> & \\u001b" in [each.text for each in suite.iter("failure")]


def test_a_baseline_in_any_form_catches_a_drop_beyond_noise(audit, tiebreak):
    before = audit("fine fine fine fine fine fine high low").json["id"]
    noise = audit("high high fine fine fine fine fine low", "--baseline", before)
    assert noise.code == 0 and "=i1  high logic" in noise.err
    expected = {"paired": 8, "fixed": 1, "new_failures": ["=i0", "=i1"], "p_value": 0.5}
    assert noise.json["gate"]["baseline"] == expected

    worse = audit("high high high high fine fine high high").json["id"]
    files = [f"before.{extension}" for extension in ("jsonl", "csv", "xlsx")]
    for file in files:
        tiebreak("verdicts", before, "-o", file)
    # As a spreadsheet in a German locale saves it again.
    resaved = Path("before.csv").read_text("utf-8-sig").replace(",", ";").replace("true", "TRUE")
    Path("resaved.csv").write_bytes(resaved.encode("cp1252"))
    for baseline in (before, *files, "resaved.csv"):
        command = ("wait", worse, "--json", "--baseline", baseline)
        assert tiebreak(*command).json["gate"]["baseline"]["p_value"] == pytest.approx(1 / 16)
        severe = tiebreak(*command, "--fail-on", "high", "--min-pass-rate", "0")
        assert severe.code == 3
        assert severe.json["gate"]["baseline"]["p_value"] == pytest.approx(1 / 32)


def test_a_baseline_with_nothing_judged_on_both_sides_is_a_miss(audit):
    before = audit("fine refused").json["id"]
    assert audit("refused fine", "--baseline", before, "--max-unjudged", "1").code == 3


def test_bad_gates_are_refused_before_anything_is_spent(audit, tiebreak, provider, client, write):
    simulated = audit("fine", "--simulate").json["id"]
    none_passed = audit("high").json["id"]
    other_ids = audit("fine", ids="other {}").json["id"]
    Path("empty.csv").touch()
    provider.ledger.clear()
    for flags, said in {
        ("--min-pass-rate", "95"): "less than or equal to 1",
        ("--fail-on", "severe"): "critical",
        ("--junit", "."): "is a folder",
        ("--baseline", "absent.csv"): "neither a file nor a job",
        ("--baseline", ""): "neither a file nor a job",
        ("--baseline", write([{"a": 1}], "other.jsonl")): "not an export",
        ("--baseline", "empty.csv"): "holds no audited output",
        ("--baseline", simulated): "is simulated and this job is live",
        ("--baseline", none_passed): "can show no drop",
        ("--baseline", other_ids): "shares no id",
    }.items():
        result = audit("fine", *flags)
        assert result.code == 2 and said in result.err
    assert tiebreak("wait", other_ids, "--baseline", other_ids).code == 2
    assert not provider.ledger and client.jobs(limit=1)[0].id == other_ids
