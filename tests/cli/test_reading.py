import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook

from support.replies import finish, in_turn, items, solved
from tiebreak.cli.output_file import replacing

MARKUP = "[bold red]x[/] [/nope] \x1b]0;title\x07\x1b[2J\x9b1m\u202e"


@pytest.fixture
def job(client, provider):
    provider.script = in_turn(
        sure=[solved("-5", 0.95)],
        split=[solved("1"), solved("2"), solved("2", 0.6, note="two it is")],
        unsure=[solved("007", 0.3)],
    )
    rows = [row | {"status": "theirs"} for row in items("sure", "split", "unsure")]
    return finish(client, rows, review_below=0.5)[0].id


def test_filters_and_the_limit_choose_rows_in_input_order(tiebreak, job):
    for flags, expected in {
        (): ["sure", "split", "unsure"],
        ("--limit", "2"): ["sure", "split"],
        ("--status", "needs_review"): ["unsure"],
        ("--decided-by", "resolver"): ["split"],
        ("--answer", "-5"): ["sure"],
        ("--min-confidence", "0.5", "--max-confidence", "0.9"): ["split"],
        ("--search", "SURE"): ["sure", "unsure"],
        ("--not-passed",): [],
    }.items():
        found = tiebreak("verdicts", job, "--format", "jsonl", *flags)
        assert [row["item"] for row in found.rows] == expected


def test_a_files_extension_chooses_the_format_and_a_mistake_spares_the_old_file(tiebreak, job):
    for name in ("out/v.CSV", "v.xlsx"):
        assert tiebreak("verdicts", job, "-o", name).out == ""
    written = Path("out/v.CSV").read_bytes()
    assert written == tiebreak("verdicts", job, "--format", "csv").raw
    rows = list(csv.DictReader(written.decode("utf-8-sig").splitlines()))
    assert (rows[0]["status"], rows[0]["metadata.status"]) == ("decided", "theirs")
    sheet = (
        CalamineWorkbook.from_path("v.xlsx")
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert [row[3] for row in sheet] == ["answer", -5, 2, "007"]

    for flags in (("-o", "out/v.CSV", "--status", "x"), ("-o", "v.doc"), ("-o", "v.xlsx/v.csv")):
        assert tiebreak("verdicts", job, *flags).code == 2
    assert tiebreak("verdicts", job, "--format", "csv", "--status", "x").out == ""
    assert Path("out/v.CSV").read_bytes() == written


def test_an_interrupted_export_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "v.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as out:
        out.write(b"half")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_show_tells_the_whole_trail_in_order(tiebreak, client, job):
    client.job(job).decide("split", answer="3", note="checked by hand")
    text = tiebreak("show", job, "split").out
    parts = ["Question", "solver_a (", "solver_b (", "resolver (", "rationale: two it is"]
    parts += ["are different", "Earlier verdict", "by resolver", "answer: 3", "checked by hand"]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert len(tiebreak("show", job, "split", "--json").json["calls"]) == 3
    assert tiebreak("show", job, "absent").code == 2


def test_named_fields_are_shown_in_the_users_order_and_filtered(tiebreak, write, provider):
    given = {"long_name": "yes", "z": "low"}
    provider.script = lambda _: solved(
        {k: {"answer": v, "confidence": 1} for k, v in given.items()}
    )
    fields = ("--field", "long_name:boolean=Is it?", "--field", "z:low,high")
    job = tiebreak("run", write(items("a")), *fields, "--json").json["id"]
    table = tiebreak("verdicts", job, "--field", "z", "--answer", "LOW").out
    assert table.index("long_name") < table.index(" z ")
    assert "No item matches" in tiebreak("verdicts", job, "--field", "z", "--answer", "yes").err


def test_text_is_never_markup_or_a_terminal_escape(tiebreak, write, provider, monkeypatch):
    provider.script = lambda asked: solved(MARKUP, note=MARKUP)
    file = write([{"id": "a", "question": MARKUP, MARKUP: MARKUP}])
    results = [tiebreak("run", file, "--name", MARKUP)]
    job = tiebreak("jobs", "--json").json[0]["id"]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    commands = [("jobs",), ("status", job), ("show", job, "a"), ("show", job, "a", "--json")]
    commands += [("verdicts", job, "--format", each) for each in ("table", "csv", "jsonl")]
    results += [tiebreak(*command) for command in (*commands, ("show", job, MARKUP))]
    for result in results:
        assert "[bold red]x[/]" in result.out + result.err
        assert not set(result.out + result.err) & set("\x1b\x07\x9b\u202e")
    assert tiebreak("verdicts", job, "--format", "jsonl").json["question"] == MARKUP
    assert tiebreak("verdicts", job, "--format", "xlsx").code == 2


@pytest.mark.parametrize("format", ["table", "xlsx"])
def test_a_closed_pipe_is_quiet(tiebreak, job, program, format):
    reader, writer = os.pipe()
    os.close(reader)
    command = [program, "verdicts", job, "--format", format]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert result.stderr == b""


def test_an_unreachable_database_is_one_message_without_its_password(
    offline, monkeypatch, tmp_path
):
    monkeypatch.setenv("TIEBREAK_DATABASE_URL", f"postgresql://me:hunter2@/db?host={tmp_path}")
    for command in ("jobs", "migrate"):
        result = offline(command)
        assert result.code == 1 and "Postgres" in result.err and "hunter2" not in result.err
    assert "servers of your own" in offline("down").err
