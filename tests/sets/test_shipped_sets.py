import json
from collections import Counter
from importlib.resources import files
from statistics import mean

import pytest

from tiebreak.inputs import read_items

SETS = files("tiebreak.evals") / "sets"
DIMENSIONS = ["accuracy", "logic", "completeness"]


def rows(name):
    return [json.loads(line) for line in (SETS / f"{name}.jsonl").read_bytes().splitlines()]


@pytest.mark.parametrize(
    ("name", "kind", "count"),
    [
        ("planted-errors", "output", 63),
        ("contract-review", "question", 32),
        ("code-security", "question", 32),
    ],
)
def test_a_set_loads_as_written_with_its_labels_kept_from_the_model(name, kind, count):
    dataset = read_items(str(SETS / f"{name}.jsonl"))
    items = list(dataset)

    assert dataset.kind == kind
    assert len({item.id for item in items}) == len({getattr(item, kind) for item in items}) == count
    for item, row in zip(items, rows(name), strict=True):
        for field in ("id", "question", "output", "prompt", "context", "reference"):
            assert getattr(item, field) == row.get(field)
        assert item.metadata["labels"] == "model-labelled"
        assert item.metadata.get("errors") == row.get("errors")


@pytest.mark.parametrize("name", ["contract-review", "code-security"])
def test_no_fixed_guess_beats_chance_on_the_questions(name):
    answers = Counter(row["reference"] for row in rows(name))

    assert answers["yes"] == answers["no"] > 0
    assert answers["A"] == answers["B"] == answers["C"] == answers["D"] > 0


def test_errors_are_spread_evenly_and_length_does_not_give_them_away():
    lengths = {}
    for row in rows("planted-errors"):
        assert row["checked"] == DIMENSIONS
        dimension = row["errors"][0]["dimension"] if row["errors"] else "clean"
        lengths.setdefault(dimension, []).append(len(row["output"]))

    counts = {dimension: len(found) for dimension, found in lengths.items()}
    assert counts == {"clean": 21} | dict.fromkeys(DIMENSIONS, 14)
    for dimension in DIMENSIONS:
        assert mean(lengths[dimension]) == pytest.approx(mean(lengths["clean"]), rel=0.05)


def test_an_error_quotes_its_output_and_repeating_the_output_matches_no_keyword():
    for row in rows("planted-errors"):
        for error in row["errors"]:
            if error["dimension"] == "completeness":
                assert error["quote"] is None
            else:
                assert error["quote"] and error["quote"] in row["output"]
            keywords = [keyword.casefold() for keyword in error["keywords"]]
            assert not any(keyword in row["output"].casefold() for keyword in keywords)
            assert any(keyword in error["description"].casefold() for keyword in keywords)
