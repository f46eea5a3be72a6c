from datetime import date
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter

from tiebreak.inputs import read_items
from tiebreak.review.items import Item


@pytest.fixture
def book(tmp_path):
    return xlsxwriter.Workbook(tmp_path / "book.xlsx")


def add_sheet(book, name, rows, top=0, left=0):
    sheet = book.add_worksheet(name)
    for number, row in enumerate(rows, top):
        sheet.write_row(number, left, row)
    return sheet


def test_a_sheet_is_read_wherever_its_table_starts(book, read):
    rows = [
        ["Review"],
        [],
        ["ID", "Question", "Reference", "On"],
        ["007", "Why?", 4],
        [8, "NA", 0.5],
    ]
    sheet = add_sheet(book, "Data", rows, top=2, left=1)
    sheet.write_datetime("E6", date(2027, 1, 2), book.add_format({"num_format": "dd/mm/yy"}))
    book.close()
    assert read(book.filename) == [
        Item("007", question="Why?", reference="4", metadata={"On": "2027-01-02"}),
        Item("8", question="NA", reference="0.5", metadata={"On": ""}),
    ]


def test_a_merged_cell_counts_for_each_of_its_rows(book, read):
    sheet = add_sheet(book, "Data", [["question", "context"], ["A?"], ["B?"], ["C?"]], 1, 2)
    sheet.merge_range("D3:D4", "Shared")
    book.close()
    assert [item.context for item in read(book.filename)] == ["Shared", "Shared", None]


def test_a_failed_formula_is_reported_by_its_row(book, refusal):
    sheet = add_sheet(book, "Data", [["question"], ["Why?"]], top=3)
    sheet.write_formula("A6", "=NA()", None, "#N/A")
    book.close()
    assert "row 6: a formula gave #N/A" in refusal(book.filename)


def test_the_only_visible_sheet_with_items_is_chosen(book):
    add_sheet(book, "Read me", [["Fill in the next sheet."]])
    add_sheet(book, "Data", [["question"], ["Why?"]])
    add_sheet(book, "Old", [["question"], ["How?"]]).hide()
    add_sheet(book, "Empty", [])
    book.close()
    dataset = read_items(book.filename)
    assert [item.question for item in dataset] == ["Why?"]
    assert "'Data', not 'Read me'" in dataset.notes[0]


def test_between_two_likely_sheets_the_user_chooses(book, read, refusal):
    for name in ("May", "June"):
        add_sheet(book, name, [["question"], [f"{name}?"]])
    book.close()
    assert "'May', 'June'. Choose with --sheet" in refusal(book.filename)
    assert read(book.filename, sheet="june")[0].question == "June?"
    assert "'May', 'June'" in refusal(book.filename, sheet="July")


def test_parquet_keeps_nested_columns(tmp_path, read):
    row = {"question": "Why?", "reference": Decimal("1.50"), "samples": [{"answer": "1"}]}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), tmp_path / "data")
    assert read(tmp_path / "data") == [
        Item("1", question="Why?", reference="1.50", metadata={"samples": [{"answer": "1"}]})
    ]
