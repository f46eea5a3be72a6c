import dataclasses
from datetime import date
from decimal import Decimal
from itertools import count, islice

import orjson
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiebreak.inputs import InputOptions, read_items
from tiebreak.inputs.rows import MAX_CHARACTERS
from tiebreak.review.items import Item


def test_strings_are_questions_unless_they_are_to_be_audited(read):
    assert read(["Why?"]) == [Item("1", question="Why?")]
    assert read(iter(["Because."]), "output") == [Item("1", output="Because.")]


def test_items_are_checked_and_copied(read, refusal):
    mine = Item("a", output="x\0", metadata={"on": date(2027, 1, 2)})
    assert read([mine]) == [Item("a", output="x\ufffd", metadata={"on": "2027-01-02"})]
    assert mine.output == "x\0"
    assert "item 2: the id 'a' is also on item 1" in refusal([mine, mine])
    assert "differs in type" in refusal([mine, "text"])


def test_a_data_frame_has_its_missing_values_and_whole_numbers(read):
    frame = pd.DataFrame(
        {
            "id": ["a", "b"],
            "question": ["Why?", "How?"],
            "reference": [4, None],
            "level": pd.array([1, None], dtype="Int64"),
            "on": pd.to_datetime(["2027-01-02", None]),
        }
    )
    assert read(frame.set_index("id")) == [
        Item("a", "Why?", reference="4", metadata={"level": 1, "on": "2027-01-02T00:00:00"}),
        Item("b", "How?", metadata={"level": None, "on": None}),
    ]


def test_items_are_streamed_once():
    dataset = read_items(f"Question {number}" for number in count(1))
    assert [item.question for item in islice(dataset, 2)] == ["Question 1", "Question 2"]
    with pytest.raises(RuntimeError):
        iter(dataset)


@pytest.mark.parametrize("source", [[], {"question": "Why?"}, 7])
def test_what_holds_no_items_is_refused(source, refusal):
    assert "items" in refusal(source)


def test_problems_are_reported_together_with_a_count(refusal):
    rows = [{"id": 1, "question": "Why?"}] * 2 + [{"question": " "}] * 25
    message = refusal(rows)
    assert "26 problems" in message
    assert "item 2: the id '1' is also on item 1\n  item 3: the question is empty" in message
    assert "and 6 more" in message
    assert "--id row" in message
    assert "--skip-invalid" in message


def test_skipped_items_carry_their_problem_and_an_id_of_their_own(read):
    ids = ["a", "a", "a", "x" * 501, "b"]
    rows = [None, *({"id": id, "question": "Why?"} for id in ids), {"id": 1, "question": "How?"}]
    items = read(rows, skip_invalid=True)
    assert [item.id for item in items if not item.problem] == ["a", "b", "1"]
    assert len({item.id for item in items}) == len(rows)
    assert max(len(item.id) for item in items) <= 500
    assert items[2].problem == "item 3: the id 'a' is also on item 2"


def test_an_id_can_be_several_columns_or_the_row_number(read):
    rows = [{"id": "a/b", "run": "c", "question": "?"}, {"id": "a", "run": "b/c", "question": "?"}]
    joined = read(rows, id=("id", "run"))
    assert [item.id for item in joined] == [r"a\/b/c", r"a/b\/c"]
    assert joined[0].metadata == {"id": "a/b", "run": "c"}
    assert [item.id for item in read(rows, id="row")] == ["1", "2"]


def test_an_empty_output_is_an_item_but_an_absent_one_is_a_problem(read, refusal):
    assert [item.output for item in read([{"output": o} for o in ("", None, " \n")])] == [""] * 3
    assert "item 2: it has no 'output'" in refusal([{"output": "x"}, {"ouput": "y"}])


def test_items_past_the_limits_are_refused(read, refusal):
    assert len(read(["x" * MAX_CHARACTERS])[0].question) == MAX_CHARACTERS
    assert "the limit is 4,000,000" in refusal(["x" * (MAX_CHARACTERS + 1)])
    endless = []
    endless.append(endless)
    assert "nested more than 100" in refusal([{"question": "Why?", "extra": endless}])


def test_other_values_become_their_text(read):
    references = [Decimal("1.50"), {"a": [1]}, False, 10**30]
    items = read([{"question": "?", "reference": reference} for reference in references])
    assert [item.reference for item in items] == ["1.50", '{"a":[1]}', "false", str(10**30)]


texts = st.text("a \0\ud800é", max_size=4)
scalars = st.one_of(
    texts, st.integers(), st.floats(), st.decimals(), st.binary(), st.datetimes(), st.timedeltas()
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner) | st.dictionaries(texts | st.integers(), inner),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(values, texts)
def test_whatever_a_row_holds_can_be_stored(value, name):
    row = dict.fromkeys(("id", "question", "context", "reference", name), value)
    [item] = read_items([row], InputOptions(skip_invalid=True))
    fields = dataclasses.asdict(item)
    stored = orjson.dumps(fields)
    assert b"\\u0000" not in stored
    assert orjson.loads(stored) == fields
