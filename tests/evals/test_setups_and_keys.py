from decimal import Decimal
from importlib.resources import files

import pytest

from tiebreak.evals.grading import Key
from tiebreak.evals.setups import Named, choose
from tiebreak.review.errors import InputError
from tiebreak.review.settings import JobSettings

FIELDS = JobSettings(
    fields=[{"name": "renews", "type": "boolean"}, {"name": "days"}, {"name": "law"}]
)


@pytest.fixture
def questions(write):
    return write([{"question": "q", "answer": "1"}])


@pytest.mark.parametrize(
    ("named", "names"),
    [
        (Named(), ["single", "self-relay"]),
        (Named(["single"]), ["single", "self-relay"]),
        (Named(["vote"]), ["single", "vote"]),
        (Named(["vote", "single"]), ["single", "vote"]),
        (Named(["vote", "gated"]), ["vote", "gated"]),
        (Named(["self-relay"], ["economy"]), ["self-relay", "economy"]),
    ],
)
def test_there_is_always_a_baseline_and_something_to_compare(questions, named, names):
    assert [setup.name for setup in choose(questions, named, {})] == names


def test_a_flag_reaches_only_the_setups_that_it_bears_on(questions):
    flags = {"roles": {"resolver": "claude-opus-5-5"}, "threshold": 0.9}
    single, gated = choose(questions, Named(["single", "gated"]), flags)

    assert (single.options["roles"], "threshold" in single.options) == ({}, False)
    assert (gated.options["roles"], gated.options["threshold"]) == (flags["roles"], 0.9)
    with pytest.raises(InputError, match="resolvr"):
        choose(questions, Named(), {"roles": {"resolvr": "claude-opus-5-5"}})


def test_the_baseline_keeps_a_job_files_model_task_and_cap_but_never_reuses(questions, tmp_path):
    config = tmp_path / "job.toml"
    config.write_text('model = "local:m"\ninstruction = "Be brief."\nreuse = true\nmax_cost = 3')
    for setup in choose(questions, Named(configs=[config]), {}):
        assert (setup.options["model"], setup.options["instruction"]) == ("local:m", "Be brief.")
        assert (setup.options["max_cost"], "reuse" in setup.options) == (Decimal(3), False)


def test_a_job_file_that_repeats_a_named_strategy_still_gets_a_baseline(questions, tmp_path):
    config = tmp_path / "job.toml"
    config.write_text('strategy = "vote"')
    chosen = choose(questions, Named(["vote"], configs=[config]), {})
    assert [setup.name for setup in chosen] == ["single", "vote"]


def test_questions_and_outputs_are_not_mixed(questions):
    with pytest.raises(InputError, match="one kind"):
        choose(questions, Named(["vote", "panel"]), {})


@pytest.mark.parametrize(
    ("name", "strategies"),
    [
        ("planted-errors", ["single-critic", "panel"]),
        ("contract-review", ["single", "self-relay"]),
        ("code-security", ["single", "self-relay"]),
    ],
)
def test_the_shipped_sets_can_be_scored_without_a_judge(command, name, strategies):
    path = files("tiebreak.evals") / "sets" / f"{name}.jsonl"
    planned = command("eval", path, "--dry-run", "--json")
    assert [row["name"] for row in planned["strategies"]] == strategies
    assert planned["judge_usd"] == 0 < planned["expected_usd"]


def test_a_reference_object_is_read_field_by_field():
    key = Key(FIELDS, '{"renews": true, "days": null}')
    assert key.all_right({"renews": "yes", "days": "not stated", "law": "anything"})
    assert not key.all_right({"renews": "yes", "days": "30"})
    assert not key.all_right({})


@pytest.mark.parametrize(
    ("reference", "why"),
    [
        ("yes", "JSON object"),
        ('{"dayz": 3}', "dayz"),
        ('{"renews": "maybe"}', "yes, no"),
        (" ", "no "),
    ],
)
def test_a_reference_that_nothing_could_match_is_refused(reference, why):
    with pytest.raises(ValueError, match=why):
        Key(FIELDS, reference)
