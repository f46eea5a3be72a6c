import gzip
import io
import json
import os
import subprocess
import sys

import pytest

from tiebreak.inputs import read_items
from tiebreak.inputs.rows import MAX_ROW
from tiebreak.review.items import Item

ITEMS = [
    Item("007", question='Is £5, at the café,\na "fair" price?', metadata={"region": "NA"}),
    Item("8", question="Who’s Müller?", metadata={"region": "EU"}),
]
ROWS = [{"id": item.id, "question": item.question, **item.metadata} for item in ITEMS]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def table(sep=",", header=("id", "question", "region"), end="\n"):
    rows = [header, ("007", '"Is £5, at the café,\na ""fair"" price?"', "NA"), ROWS[1].values()]
    return "".join(sep.join(row) + end for row in rows)


SAVED = {
    "clean.jsonl": JSONL,
    "blank-lines.jsonl": "\n" + JSONL.replace("}\n", "}\r\n \r\n"),
    "bom.jsonl": JSONL.encode("utf-8-sig"),
    "powershell.jsonl": JSONL.encode("utf-16"),
    "zipped.jsonl.gz": gzip.compress(JSONL.encode()),
    "array.jsonl": json.dumps(ROWS, indent=2),
    "array.data": json.dumps(ROWS),
    "lines.json": JSONL,
    "indented.jsonl": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}, indent=1),
    "clean.csv": table(),
    "bom.csv": table().encode("utf-8-sig"),
    "windows.csv": table(";").replace("\n", "\r\n").encode("cp1252"),
    "old-mac.csv": table().replace("\n", "\r"),
    "unicode-text.txt": table("\t").encode("utf-16"),
    "clean.tsv": table("\t"),
    "spaced.csv": table(", "),
    "titled.csv": "Questions, for review;;\nExported;today;by me\n;;\n" + table(";"),
    "titled-like-a-column.csv": "Questions\n" + table(),
    "separator-line.csv": "sep=;\n" + table(";"),
    "fenced.csv": f"```csv\n{table()}```\n",
    "joined.csv": table().replace("\n8,", "\nid,question,region\n8,"),
    "empty-rows.csv": table(end="\n,,\n\n"),
    "empty-columns.csv": table(end=",,\n"),
    "header-case.csv": table(header=("ID ", " Question", "region")),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_gives_the_same_items_however_it_was_saved(name, save, read):
    assert read(save(name, SAVED[name])) == ITEMS


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, "cp1252") for text in ("café", "£5 or €5", "38.5 °C", "Straße", "¿Qué año?")),
        *((text, "cp1252") for text in ("naïve", "5 µg × 2", "The “Term” – ½", "São João")),
        ("Какая столица России?", "cp1251"),
        ("日本の首都はどこですか", "cp932"),
    ],
)
def test_short_windows_files_keep_their_letters(text, encoding, save):
    dataset = read_items(save("a.csv", f"id,question\r\n1,{text}\r\n".encode(encoding)))
    assert [item.question for item in dataset] == [text]
    assert "--encoding" in dataset.notes[0]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_far_into_a_file(encoding, save, read):
    text = "question\n" + f"{'plain ' * 100}\n" * 1000 + "Où est le reçu ?\n"
    assert read(save("a.csv", text.encode(encoding)))[-1].question == "Où est le reçu ?"


def test_a_named_encoding_is_used_and_a_wrong_one_is_explained(save, read, refusal):
    path = save("a.csv", "question\nÉté\n".encode("mac-roman"))
    assert read(path, encoding="mac-roman")[0].question == "Été"
    assert "--encoding" in refusal(path, encoding="utf-8")


def test_default_ids_count_items_and_problems_count_rows(save, read, refusal):
    path = save("a.csv", "Title\n\nquestion,level\nWhy?,1\n\n,2\nHow?,3\n")
    assert "row 6: the question is empty" in refusal(path)
    assert [item.id for item in read(path, skip_invalid=True)] == ["1", "2", "3"]


def test_data_that_looks_like_a_column_name_is_not_the_header(save, read):
    path = save("a.csv", "question,first,second\nWhy?,x,y\nHow?,input,output\nWhen?,x,y\n")
    assert [item.question for item in read(path)] == ["Why?", "How?", "When?"]


def test_commas_under_a_lone_header_are_text(save, read):
    path = save("a.csv", 'question\nAdd 1, 2; then 3\n"Two\nlines"\n')
    assert [item.question for item in read(path)] == ["Add 1, 2; then 3", "Two\nlines"]


def test_long_cells_and_json_in_cells_are_kept(save, read):
    path = save("a.csv", f'question,extra\n{"x" * 300_000},"{{""a"": 1}}"\n')
    assert read(path) == [Item("1", question="x" * 300_000, metadata={"extra": '{"a": 1}'})]


def test_rows_that_would_lose_text_are_reported(save, refusal):
    message = refusal(save("a.csv", 'id,question\n1,Add 1, 2\n2,fine\n3,"open\n4,swallowed\n'))
    assert "row 2: it has 3 cells under a header of 2" in message
    assert "row 4: a quoted cell is not closed" in message


def test_columns_of_one_name_are_both_kept_unless_they_matter(save, read, refusal):
    [item] = read(save("a.csv", "question,note,note,\nWhy?,a,b,c\n"))
    assert item.metadata == {"note": "a", "note (3)": "b", "column 4": "c"}
    assert "Two columns" in refusal(save("b.csv", "question,question\nWhy?,How?\n"))


def test_broken_lines_are_reported_and_the_rest_still_read(save, read, refusal):
    path = save("a.jsonl", '{"question": \n{"question": "Why?"}\n12\n' + "[" * 100_000)
    message = refusal(path)
    assert "line 1: it is not valid JSON" in message
    assert "line 3: it is neither" in message
    assert "line 4: it is nested more than 100" in message
    assert [item.question for item in read(path, skip_invalid=True)] == [None, "Why?", None, None]


def test_an_array_is_read_across_chunks_and_never_in_part(save, read, refusal):
    rows = [{"question": f"{n} " + "x" * 9000} for n in range(300)]
    text = json.dumps(rows)
    assert [item.question for item in read(save("a.json", text))] == [r["question"] for r in rows]
    assert "cut off after item 300" in refusal(save("b.json", text[:-1]), skip_invalid=True)
    assert "Item 300 cannot be read" in refusal(save("c.json", text[:-9]), skip_invalid=True)


def test_json_numbers_stay_as_typed(save, read):
    line = '{"id": 1.10, "question": "?", "reference": 2.50, "p": 0.5, "big": 1%s, "gap": NaN}'
    [item] = read(save("a.jsonl", line % ("0" * 30)))
    assert (item.id, item.reference) == ("1.10", "2.50")
    assert item.metadata == {"p": 0.5, "big": str(10**30), "gap": None}


def test_one_object_is_one_item_but_columns_are_refused(save, read, refusal):
    [item] = read(save("a.json", '{"question": "Why?", "samples": [{"answer": "1"}]}'))
    assert item.metadata == {"samples": [{"answer": "1"}]}
    for columns in ({"question": {"0": "a", "1": "b"}}, {"question": ["a"], "id": ["1"]}):
        assert "JSON holds" in refusal(save("b.json", json.dumps(columns)))


def test_plain_text_needs_to_be_called_lines_or_a_document(save, read, refusal):
    path = save("a.txt", "Why, really?\n\nHow?\n")
    assert "--format lines" in refusal(path)
    assert [item.question for item in read(path, format="lines")] == ["Why, really?", "How?"]
    assert read(path, format="document") == [Item("a.txt", question="Why, really?\n\nHow?")]


@pytest.mark.parametrize("content", [JSONL, table(";")])
def test_standard_input_and_pipes_are_read_like_files(content, read, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert read("-") == ITEMS
    out, into = os.pipe()
    os.write(into, content.encode())
    os.close(into)
    assert read(f"/dev/fd/{out}") == ITEMS
    os.close(out)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", "", "holds no items"),
        ("a.json", "[]", "holds no items"),
        ("a.csv", "id,question\n", "holds no items"),
        ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(200), "is not text"),
        ("a.jsonl.gz", gzip.compress(JSONL.encode())[:-20], "gzip"),
        ("a.parquet", b"PAR1\x15" + bytes(50), "Parquet file cannot be read"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_an_unusable_file_is_refused_with_the_cause(name, content, cause, save, refusal):
    assert cause in refusal(save(name, content))


def test_a_gzipped_file_is_unpacked_only_up_to_the_limit(save, refusal, monkeypatch):
    packed = gzip.compress(JSONL.encode())
    monkeypatch.setattr("tiebreak.inputs.files.MAX_UNPACKED_BYTES", len(JSONL.encode()))
    assert len(list(read_items(save("a.jsonl.gz", packed)))) == len(ROWS)
    assert "past the limit for a gzipped file" in refusal(save("b.jsonl.gz", packed * 2))


def test_a_missing_file_and_an_endless_line_are_refused(tmp_path, save, refusal):
    assert "No such file" in refusal(tmp_path / "missing.csv")
    assert "past the limit" in refusal(save("a.jsonl", '{"question": "' + "x" * MAX_ROW))


def test_importing_loads_no_library_for_a_format():
    code = "import sys, tiebreak.inputs; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"chardet", "docx2python", "pandas", "pathspec", "pyarrow", "pypdfium2"}
    assert heavy.isdisjoint(loaded)
