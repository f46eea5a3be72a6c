import re
import signal
from contextlib import nullcontext
from pathlib import Path

import pytest

from support.replies import bill, critique, in_turn, items, numbered, ruling, solved
from tiebreak.simulator import Action

FIXED_KEYS = {
    *("id", "state", "reason", "total", "decided", "needs_review", "failed", "calls"),
    *("input_tokens", "output_tokens", "cost_usd"),
}
DEAR = ("--price", "claude-sonnet-5-6=9000,9000")


@pytest.fixture(autouse=True)
def _solvers_agree(provider):
    provider.script = lambda asked: solved("42")


def test_run_wait_and_status_print_the_same_object_and_nothing_else(tiebreak, write, provider):
    result = tiebreak("run", write(items("a", "b")), "--json")
    job = result.json
    assert result.code == 0 and job.keys() >= FIXED_KEYS
    assert (job["state"], job["decided"], job["calls"]) == ("done", 2, 4)
    assert job["cost_usd"] == pytest.approx(float(bill(provider)))
    assert "question = question" in result.err and "Estimated cost" in result.err
    assert "will see the text" not in result.err
    for command in ("wait", "status"):
        assert tiebreak(command, job["id"], "--json").json == job
    assert tiebreak("jobs", "--json", "--limit", "1").json == [job]


def test_submit_prints_the_id_alone_and_reads_standard_input(tiebreak):
    submitted = tiebreak("submit", "-", "--name", "piped", piped="question\nWhy?\n")
    (job,) = submitted.out.splitlines()
    summary = tiebreak("wait", job).out
    assert "42" in summary and "(piped, self-relay) is done" in summary
    assert f"tiebreak show {job} ITEM" in summary


@pytest.mark.parametrize(
    "flags", [("--role", "solver_b=openai:gpt-6.2-sol"), ("--preset", "economy")]
)
def test_a_second_vendor_or_a_preset_says_who_will_see_the_text(tiebreak, write, flags):
    said = tiebreak("run", write(items("a")), *flags).err
    assert "Anthropic will see the text, as solver_a" in said
    assert ("OpenAI will see the text, as solver_b" in said) == ("--role" in flags)


def test_a_dear_job_needs_a_yes_or_a_cap(tiebreak, write, client):
    file, before = write(items("a", "b")), client.jobs(limit=1)
    refused = tiebreak("run", file, *DEAR)
    assert refused.code == 2 and "--yes" in refused.err and "--max-cost" in refused.err
    assert tiebreak("submit", file, *DEAR, typed="\n").code == 1
    assert [job.id for job in client.jobs(limit=1)] == [job.id for job in before]
    assert tiebreak("run", file, *DEAR, typed="y\n").code == 0
    assert tiebreak("run", file, *DEAR, "--yes").code == 0


def test_the_same_run_goes_on_under_its_old_cap_until_a_new_one_is_given(tiebreak, write):
    command = ("run", write(items("capped")), "--json")
    first = tiebreak(*command, "--max-cost", "0.0001")
    again = tiebreak(*command)
    assert (first.code, again.code) == (1, 1) and "Going on with job" in again.err
    assert (again.json["id"], again.json["state"]) == (first.json["id"], "paused")
    assert (again.json["max_cost"], again.json["calls"]) == (0.0001, 0)
    assert "--max-cost USD" in tiebreak("status", first.json["id"]).out
    last = tiebreak(*command, "--max-cost", "5")
    assert (last.code, last.json["id"]) == (0, first.json["id"])


def test_a_pilot_projects_the_whole_cost_and_reuse_pays_for_the_rest(tiebreak, write, provider):
    file = write(items(*(f"pilot {number}" for number in range(10))))
    summary = tiebreak("run", file, "--sample", "2", *DEAR, "--yes").out
    cost = tiebreak("jobs", "--json").json[0]["cost_usd"]
    projected = re.search(r"All of them would cost about \$([\d.]+)\.\n.*--reuse", summary)
    assert float(projected[1]) == pytest.approx(cost * 5, abs=0.01)
    assert tiebreak("run", file, "--reuse", *DEAR, "--yes").code == 0
    assert len(provider.ledger) == 20


def test_a_failed_item_exits_1_and_retry_mends_it(tiebreak, write, provider):
    provider.script = in_turn(good=[solved("1")], bad=[Action(stop_reason="refusal")])
    result = tiebreak("run", write(items("good", "bad")))
    job = tiebreak("jobs", "--json").json[0]["id"]
    assert result.code == 1 and f"tiebreak retry {job}" in result.out
    provider.script = lambda asked: solved("2")
    assert "Retrying 1 item." in tiebreak("retry", job, "--max-cost", "3").err
    mended = tiebreak("wait", job, "--json")
    assert (mended.code, mended.json["decided"], mended.json["max_cost"]) == (0, 2, 3)
    assert "no failed call" in tiebreak("retry", job).err


def test_a_job_is_paused_resumed_cancelled_and_deleted(tiebreak, write, provider):
    provider.script = lambda asked: solved("42", delay=0.2)
    command = ("submit", write(numbered(200)), "--max-in-flight", "2")
    job = tiebreak(*command).out.strip()
    assert f"Job {job} has the same items" in tiebreak(*command).err
    for verb, state in (("pause", "paused"), ("resume", "running"), ("cancel", "cancelled")):
        assert tiebreak(verb, job).code == 0
        assert tiebreak("status", job, "--json").json["state"] == state
    assert tiebreak("wait", job).code == 1
    assert "items are pending" in tiebreak("verdicts", job).err
    assert tiebreak("resume", job).code == 2
    assert tiebreak("delete", job, typed="n\n").code == 1
    assert tiebreak("delete", job, typed="y\n").code == 0
    gone = tiebreak("status", job)
    assert gone.code == 2 and "There is no job" in gone.err


@pytest.mark.parametrize(
    ("command", "stop", "state"),
    [("run", signal.SIGTERM, "paused"), ("wait", signal.SIGINT, "running")],
)
def test_an_interrupt_pauses_a_run_but_not_a_wait(
    tiebreak, write, provider, client, monkeypatch, command, stop, state
):
    provider.script = lambda asked: solved("42", delay=0.2)
    flags = [write(numbered(300)), "--max-in-flight", "2"]
    if command == "wait":
        flags = [tiebreak("submit", *flags).out.strip()]
    interrupting = nullcontext(lambda summary: signal.raise_signal(stop))
    monkeypatch.setattr("tiebreak.reports.progress.show_progress", lambda: interrupting)
    result = tiebreak(command, *flags)
    (job,) = client.jobs(limit=1)
    assert (result.code, job.state) == (1, state) and job.id in result.err


def test_ask_prints_one_answer_and_sends_its_context(tiebreak, provider):
    result = tiebreak("ask", "-", "--context", "The guide says so.", piped="Six times seven?")
    assert result.code == 0 and result.out.startswith("answer: 42 (confidence 0.90)")
    assert all("Six times" in e.user and "The guide" in e.user for e in provider.ledger)
    assert tiebreak("ask", " ").code == 2
    assert "tiebreak audit" in tiebreak("ask", "Why?", "--strategy", "panel").err


def test_audit_prints_the_confirmed_issues(tiebreak, provider):
    provider.script = lambda asked: (
        critique("Spain") if asked.task == "critique" else ruling(["F1", "F2"], ["F3"])
    )
    command = ("audit", "Paris is in Spain.", "--prompt", "Where is Paris?")
    text = tiebreak(*command).out
    assert "result: not passed" in text and "confirmed, high accuracy" in text and '"Spain"' in text
    row = tiebreak(*command, "--json").json
    assert (row["passed"], row["prompt"]) == (False, "Where is Paris?")
    trail = tiebreak("show", row["job"], "1").out
    assert trail.index("- id: F3") < trail.index("- flag: F3") < trail.index("reason: pedantic")


def test_a_simulated_job_is_marked_in_every_output(tiebreak, write):
    run = tiebreak("run", write(items("a")), "--simulate", "--junit", "report.xml")
    job = tiebreak("jobs", "--json").json[0]["id"]
    readers = [("status", job), ("show", job, "a"), ("verdicts", job), ("jobs", "--limit", "1")]
    outputs = [run.out, *(tiebreak(*reader).out for reader in readers)]
    assert all("billed" in output for output in outputs)
    assert "(simulated)" in Path("report.xml").read_text()
    for format in ("csv", "jsonl"):
        assert "simulated" in tiebreak("verdicts", job, "--format", format).out.replace(
            "simulated answer", ""
        )


def test_a_changed_option_after_a_pause_buys_nothing_twice(tiebreak, provider, write):
    provider.script = lambda asked: solved("1", output_tokens=900)
    file = write([{"question": f"changed option {n}"} for n in range(10)])
    paused = tiebreak("run", file, "--max-tokens", "1000", "--max-cost", "0.1", "--json").json
    assert paused["state"] == "paused" and paused["calls"]

    again = tiebreak("run", file, "--max-in-flight", "50", "--json")

    assert (again.json["state"], len(provider.ledger)) == ("done", 20)
    assert "--reuse would take them" in tiebreak("run", file).err


def test_no_output_file_replaces_the_input(tiebreak, write):
    file = write([{"question": "q"}], "mine.jsonl")
    before = file.read_bytes()
    job = tiebreak("run", file, "--json").json["id"]

    assert tiebreak("verdicts", job, "-o", "mine.jsonl").code == 2
    assert tiebreak("run", file, "--junit", "mine.jsonl").code == 2
    assert tiebreak("wait", job, "--junit", "mine.jsonl").code == 2
    assert file.read_bytes() == before


def test_an_export_of_questions_is_not_read_back_as_an_audit(tiebreak, write):
    job = tiebreak("run", write([{"question": "q"}]), "--json").json["id"]
    tiebreak("verdicts", job, "-o", "out.jsonl")

    again = tiebreak("run", "out.jsonl", "--question", "question", "--dry-run", "--json")

    assert again.json["strategy"] == "self-relay"


def test_a_files_name_is_not_audited_in_place_of_its_text(tiebreak, provider, write):
    result = tiebreak("audit", write([], "notes.txt"))

    assert (result.code, provider.ledger) == (2, [])
