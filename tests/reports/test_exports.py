import csv
import io
import itertools
import json
import re
import sys
import zipfile

import pytest
from hypothesis import given, strategies
from python_calamine import CalamineWorkbook

from tiebreak.reports import cells, workbook
from tiebreak.reports.exports import export, export_chunks
from tiebreak.reports.frames import to_dataframe
from tiebreak.review.errors import InputError
from tiebreak.review.settings import JobSettings

PLAIN = JobSettings()
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1", "-1e", "{=A1}"]


def exported(rows, format, columns=(), settings=PLAIN):
    export(rows, settings, columns, format, out := io.BytesIO())
    return out.getvalue()


def from_csv(data):
    assert data.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def from_xlsx(data, sheet="Verdicts"):
    header, *rows = (
        CalamineWorkbook.from_filelike(io.BytesIO(data))
        .get_sheet_by_name(sheet, load_merged_cells=False)
        .to_python()
    )
    return [dict(zip(header, row, strict=True)) for row in rows]


READERS = {"csv": from_csv, "xlsx": from_xlsx}


def test_no_csv_cell_starts_a_formula_and_numbers_are_left_alone(row):
    numbers = ["-5", "-1,234.50", "-2.5e-3", "-12%", "+7"]
    rows = [row(item=t, answer=t, metadata={"=own": t}) for t in FORMULAS[:-1] + numbers]
    found = from_csv(exported(rows, "csv", ["=own"]))
    for column in ("item", "answer", "'=own"):
        assert [each[column] for each in found] == [f"'{t}" for t in FORMULAS[:-1]] + numbers


@given(strategies.text("'=-+ 1a\t"))
def test_the_guard_against_formulas_can_be_taken_off_again(text):
    assert cells.unguarded(cells.guarded(text)) == text


def test_a_workbook_keeps_text_as_typed_and_holds_no_formula_or_link(row):
    texts = [*FORMULAS, "007", "1.50", "1e5", "4111111111111111", "-0", "TRUE", "2027-01-02"]
    texts += [
        "https://example.com",
        "<r><t>a</t></r>",
        "<r>&</r>",
        "a\x1bb",
        "_x0041_",
        "日本語 🙂",
    ]
    data = exported([row(answer=text) for text in texts], "xlsx")
    assert [each["answer"] for each in from_xlsx(data)] == texts
    sheet = zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml")
    assert not re.search(rb"<f[ >]|hyperlink", sheet)


def test_a_workbooks_numbers_are_numbers(row):
    own = {"a": -3, "b": 2**60 + 1, "c": True, "d": {"x": [1]}}
    (found,) = from_xlsx(exported([row(answer="-2.5", metadata=own)], "xlsx", list(own)))
    assert (found["item"], found["answer"], found["cost_usd"]) == ("1", -2.5, 0.000015)
    assert [found[name] for name in own] == [-3, str(2**60 + 1), True, '{"x":[1]}']


@pytest.mark.parametrize(
    "text", ["x" * 32_766 + "=1+1" * 9_000, "a" + "🙂" * 20_000], ids=["plain", "wide"]
)
def test_a_long_text_fits_excels_cells_and_the_workbook_keeps_all_of_it(row, text):
    data = exported([row(question=text)], "xlsx")
    first = from_xlsx(data)[0]["question"]
    rest = [part["text"] for part in from_xlsx(data, "Long text")]
    assert first.partition(" [continued")[0] + "".join(rest) == text
    cut = from_csv(exported([row(question=text)], "csv"))[0]["question"]
    assert "[cut to fit" in cut
    assert all(len(cell.encode("utf-16-le")) // 2 <= 32_767 for cell in (first, cut, *rest))
    assert json.loads(exported([row(question=text)], "jsonl"))["question"] == text


def test_rows_past_a_sheets_limit_go_on_to_the_next(row, monkeypatch):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 3)
    data = exported([row(item=str(number)) for number in range(5)], "xlsx")
    sheets = [from_xlsx(data, name) for name in ("Verdicts", "Verdicts 2", "Verdicts 3")]
    assert [[each["item"] for each in sheet] for sheet in sheets] == [["0", "1"], ["2", "3"], ["4"]]


@pytest.mark.parametrize("format", READERS)
def test_fields_and_the_users_columns_never_displace_another(row, format):
    settings = JobSettings(fields=[{"name": "status"}, {"name": "law"}])
    field = {"answer": "open", "confidence": None, "decided_by": "resolver", "quote": 'é, "so"'}
    own = {"Answer": "a", "metadata.Answer": "b", "law.quote": "c", "team": "d"}
    rows = [
        row(answer="ours", fields={"status": field}, metadata=own, mode="replayed", cost_usd=None)
    ]
    (found,) = READERS[format](exported(rows, format, list(own), settings))
    assert (found["status"], found["answer"], found["mode"]) == ("decided", "ours", "replayed")
    assert [found[f"status.{part}"] for part in field] == ["open", "", "resolver", 'é, "so"']
    theirs = ("metadata.metadata.Answer", "metadata.Answer", "metadata.law.quote", "team")
    assert [found[name] for name in theirs] == list(own.values())
    assert found["cost_usd"] == found["law.quote"] == ""


@pytest.mark.parametrize("format", READERS)
def test_an_export_of_nothing_still_has_its_header(format):
    assert READERS[format](data := exported([], format)) == [] and data


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_chunks_come_before_the_rows_end(row, format):
    assert next(export_chunks(itertools.repeat(row()), PLAIN, [], format)).endswith(b"\n")


def test_a_dataframe_keeps_text_and_whole_numbers_exact(row):
    rows = [row(answer="007", passed=True, metadata={"key": 2**60 + 1}), row(cost_usd=None)]
    frame = to_dataframe(rows, PLAIN, ["key"])
    assert (frame.answer[0], frame.key[0]) == ("007", 2**60 + 1)
    assert list(frame.cost_usd.isna()) == [False, True] and len(frame[frame.passed]) == 1
    assert list(to_dataframe([], PLAIN, ["key"]).columns) == list(frame.columns)


def test_without_pandas_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(InputError, match="pip install pandas"):
        to_dataframe([], PLAIN, [])
