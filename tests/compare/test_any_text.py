import json
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiebreak.compare import rules, same
from tiebreak.review.settings import AnswerField, AnswerType

FIELDS = [
    AnswerField(type=kind, choices=("a", "b") if kind == "choice" else ())
    for kind in get_args(AnswerType)
]
PIECES = [
    *"0159.,;:/-+=<≤±^_!%$€°(){}[]|\"'&\n xeπ½²٣\x00\ud800",
    *(r"\frac", r"\sqrt", r"\text{", r"\boxed{", r"\\", r"\in ", " and ", " or ", "mg", "May "),
]
answers = st.lists(st.sampled_from(PIECES), max_size=10).map("".join) | st.text(max_size=8)
quick = settings(derandomize=True, deadline=None, database=None, max_examples=100)


@quick
@given(answers, answers, st.sampled_from(FIELDS))
def test_any_two_texts_get_one_verdict_in_either_order(a, b, field):
    assert same(a, b, field) is same(b, a, field)


@quick
@given(st.integers(), st.integers())
def test_integers_agree_exactly_when_they_are_equal(x, y):
    assert same(f"{x:,}", f"{x}")
    assert same(f"{x:,}", f"{y}") is (x == y)


@pytest.mark.parametrize("field", FIELDS, ids=lambda field: field.type)
@pytest.mark.parametrize(
    ("a", "b"), [("", ""), (" ", "\n"), ("", "0"), ("", "[]"), ("\u200b", "\ufeff")]
)
def test_an_empty_answer_agrees_with_nothing(a, b, field):
    assert not same(a, b, field)


def test_an_accent_is_the_same_however_it_is_encoded():
    assert same("caf\u00e9", "cafe\u0301")


def test_indentation_counts_since_the_answer_may_be_code():
    assert not same("if x:\n  a()\n  b()", "if x:\n  a()\nb()")
    assert same("if x:\r\n  a()", "if x:\n  a()")


def test_a_list_may_be_written_with_bullets():
    assert same("- oak\n- elm", '["oak", "elm"]', AnswerField(type="list"))


def test_a_long_set_in_another_order_and_case_agrees():
    names = [f"clause number {n}" for n in range(300)]
    shouted = [name.upper() for name in reversed(names)]
    assert same(json.dumps(names), json.dumps(shouted), AnswerField(type="set"))


def test_answers_past_the_length_limit_agree_only_when_identical():
    text = "word " * rules.MAX_LENGTH
    assert same(text, text)
    assert not same(text, text.upper())


@pytest.mark.parametrize("field", FIELDS, ids=lambda field: field.type)
def test_deep_nesting_and_long_numbers_differ_without_an_error(field):
    assert not same("[" * 4000 + "1" + "]" * 4000, "[" * 4000 + "2" + "]" * 4000, field)
    assert not same("9" * 9000, "9" * 8999 + "8", field)
