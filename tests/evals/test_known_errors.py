import pytest

from tiebreak.evals.known_errors import Annotation, KnownError, read_annotations
from tiebreak.evals.matching import Finding, Pair, by_keywords, choose_matcher
from tiebreak.review.errors import InputError
from tiebreak.review.items import Item

OUTPUT = "Paris is in Spain. It has 289 bridges."


def error(**known):
    return KnownError(dimension="accuracy", description="wrong", **known)


@pytest.mark.parametrize(
    ("keyword", "flag", "matches"),
    [
        ("causa", "Confuses CAUSATION with luck", True),
        ("race", "the stack trace is missing", False),
        ("gambler's", "the gambler’s fallacy", True),
        ("289", "it should be 289.", True),
        ("289", "it should be 289.00", True),
        ("289", "it should be 2890, 1,289 or 289.5", False),
        ("8.7", "about 8.76%", True),
        ("c++", "it is not C++", True),
    ],
)
def test_a_keyword_is_a_stem_and_a_number_is_a_whole_number(keyword, flag, matches):
    finding = Finding("logic", flag, (OUTPUT,))
    assert by_keywords(Pair(error(keywords=[keyword]), finding, OUTPUT)) is matches


@pytest.mark.parametrize(
    ("quote", "matches"), [("Spain. It has", True), ("289 bridges", False), ("", False)]
)
def test_an_error_without_keywords_is_matched_by_its_passage(quote, matches):
    pair = Pair(error(quote="Paris is in Spain."), Finding("logic", "no", (quote,)), OUTPUT)
    assert by_keywords(pair) is matches


def test_the_judge_is_the_default_unless_every_error_has_keywords():
    keyed, bare = (Annotation(errors=[one]) for one in (error(keywords=["x"]), error()))
    assert choose_matcher([keyed], None) == "keywords"
    assert choose_matcher([keyed, bare], None) == "judge"
    with pytest.raises(InputError, match="--matcher judge"):
        choose_matcher([bare], "keywords")


def test_errors_may_be_json_in_a_cell_but_a_blank_is_not_taken_as_clean():
    cell = {"errors": '[{"dimension": "Logic", "description": "d"}]', "checked": '["logic"]'}
    (read,) = read_annotations([Item("a", metadata=cell)])
    assert (read.errors[0].dimension, read.covers("accuracy")) == ("logic", False)
    with pytest.raises(InputError, match="item 'b': it has no `errors`"):
        read_annotations([Item("b", metadata={"errors": ""})])
