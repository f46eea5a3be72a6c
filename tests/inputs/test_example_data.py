import tomllib
from pathlib import Path

import pytest

from tiebreak.inputs import InputOptions, read_items
from tiebreak.review.settings import AnswerField, JobSettings

EXAMPLES = Path(__file__).parents[2] / "examples"
SHORTHAND = {"choices": "choices", "answer_type": "type", "tolerance": "tolerance"}


@pytest.mark.parametrize(("name", "kind"), [("questions", "question"), ("outputs", "output")])
def test_the_starter_files_need_no_flags(name, kind):
    dataset = read_items(EXAMPLES / f"{name}.jsonl")
    assert (dataset.kind, len(list(dataset)), dataset.notes) == (kind, 12, [])


@pytest.mark.parametrize(
    ("data", "count"),
    [
        ("contract-review/contracts", 4),
        ("code-security/src", 4),
        ("medical-triage/notes.csv", 10),
        ("financial-analysis/questions.jsonl", 8),
    ],
)
def test_each_example_has_valid_settings_that_fit_its_data(data, count):
    config = tomllib.loads((EXAMPLES / data).with_name("job.toml").read_text("utf-8"))
    options = {key: config.pop(key) for key in InputOptions.model_fields if key in config}
    plain = {field: config.pop(key) for key, field in SHORTHAND.items() if key in config}
    config.pop("max_cost", None)
    settings = JobSettings(**{"fields": [AnswerField(**plain)], **config})
    assert len(list(read_items(EXAMPLES / data, InputOptions(**options), settings.kind))) == count
