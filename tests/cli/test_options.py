import inspect
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
import typer

from support.replies import items, numbered
from tiebreak.cli.app import create_app
from tiebreak.cli.job_options import JOB_FLAGS, with_job_options
from tiebreak.cli.reading import verdicts
from tiebreak.inputs import Format
from tiebreak.models.verdicts import VerdictFilter
from tiebreak.options import JobOptions, Options
from tiebreak.review.presets import Preset
from tiebreak.review.settings import AnswerType, Effort, Strategy

DOCS = Path(__file__).parents[2] / "docs"


def options_from(*arguments):
    app, seen = typer.Typer(), []

    @app.command()
    @with_job_options()
    def command(options: dict):
        seen.append(options)

    typer.main.get_command(app).main(list(arguments), standalone_mode=False)
    return seen[0]


def test_every_option_and_every_filter_has_a_flag():
    structured = options_from(
        *("--role", "a=b", "--field", "a", "--critic", "a=b"),
        *("--price", "a=1,2", "--rate-limit", "a=1"),
    )
    assert {flag.key for flag in JOB_FLAGS} | structured.keys() >= Options.__annotations__.keys()
    flags = inspect.signature(verdicts).parameters
    assert all(f"filters_{name}" in flags for name in VerdictFilter.model_fields)


def test_help_names_every_allowed_value():
    helps = {flag.key: flag.help for flag in JOB_FLAGS}
    allowed = {"strategy": Strategy, "effort": Effort, "answer_type": AnswerType}
    for key, values in (allowed | {"preset": Preset, "format": Format}).items():
        assert [value for value in get_args(values) if value not in helps[key]] == []


def test_the_manual_names_every_command_and_flag():
    manual = (DOCS / "cli.md").read_text() + (DOCS / "ci.md").read_text()
    for name, command in typer.main.get_command(create_app()).commands.items():
        assert f"`{name}" in manual
        flags = [each.opts[0] for each in command.params if each.param_type_name == "option"]
        assert name in ("eval", "calibrate") or [f for f in flags if f not in manual] == []


def test_only_what_is_given_is_passed_on_and_zero_counts_as_given():
    assert options_from() == {}
    assert options_from("--seed", "0", "--no-batch") == {"seed": 0, "batch": False}


def test_flags_win_over_the_config_file_and_the_rest_of_it_shows_through(tmp_path):
    config = tmp_path / "job.toml"
    config.write_text(
        'strategy = "gated"\nbatch = true\nreuse = true\n[roles.resolver]\neffort = "high"\n'
    )
    given = options_from("--config", str(config), "--no-batch", "--role", "resolver=big")
    settings = JobOptions(**given).settings("question", ())
    assert (settings.strategy, settings.batch, settings.reuse) == ("gated", False, True)
    assert (settings.role("resolver").model, settings.role("resolver").effort) == ("big", "high")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--choices", 'yes, no,"yes, but"'], {"choices": ["yes", "no", "yes, but"]}),
        (["--choices", "1,000", "--choices", "2,000"], {"choices": ["1,000", "2,000"]}),
        (
            ["--critic", "tone=Is x=y rude?"],
            {"critics": [{"name": "tone", "mandate": "Is x=y rude?"}]},
        ),
        (
            ["--price", "local:q:7b=0,1.5"],
            {"prices": {"local:q:7b": {"input": "0", "output": "1.5"}}},
        ),
        (["--rate-limit", "m=50"], {"limits": {"m": {"requests": "50"}}}),
        (["--rate-limit", "m=,,8000"], {"limits": {"m": {"output_tokens": "8000"}}}),
        (
            ["--role", "solver=openai:x", "--role-effort", "solver=low"],
            {"roles": {"solver": {"model": "openai:x", "effort": "low"}}},
        ),
        (
            ["--field", "due:date=When: at 5?", "--field", "risk:low,high"],
            {
                "fields": [
                    {"name": "due", "question": "When: at 5?", "type": "date"},
                    {"name": "risk", "question": "", "choices": ["low", "high"]},
                ]
            },
        ),
    ],
)
def test_compound_flags_become_options(arguments, expected):
    assert options_from(*arguments) == expected


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--role", "resolver"], "--role takes ROLE=MODEL"),
        (["--price", "m=1"], "--price takes MODEL=INPUT,OUTPUT"),
        (["--choices", ""], "--choices takes A,B,C"),
        (["--choices", "yes no"], "--choices takes A,B,C"),
        (["--strategy", "[bold]x"], "self-relay"),
        (["--max-cost", "nan"], "finite"),
        (["--rounds", "many"], "--rounds"),
        (["--threshold", "0.9"], "no effect without --strategy gated"),
        (["--strategy", "vote", "--rounds", "3"], "no effect without --strategy relay"),
        (["--config", "absent.toml"], "absent.toml"),
        (["--fail-on", "high"], "is for audited outputs"),
        ([], "Set ANTHROPIC_API_KEY"),
    ],
)
def test_a_mistake_gets_one_message_and_starts_nothing(offline, write, arguments, said):
    result = offline("run", write(items("a")), *arguments)
    assert (result.code, result.out) == (2, "")
    assert said in result.err
    assert not Path("home").exists()


@pytest.mark.parametrize("command", ["run", "submit"])
def test_a_missing_key_is_reported_before_the_question_about_cost(offline, write, command):
    result = offline(command, write(numbered(3000)), typed="y\n")
    assert result.code == 2
    assert "Set ANTHROPIC_API_KEY" in result.err and "[y/N]" not in result.err


def test_a_dry_run_needs_no_key_and_its_result_is_the_estimate(offline, write):
    file = write([{"Query": "Why?", "team": "a"}] * 3000)
    text = offline("run", file, "--dry-run")
    assert (text.code, text.err) == (0, "")
    for said in ("3,000 questions", "question = Query", "With --batch", "With --preset economy"):
        assert said in text.out
    plan = offline("submit", file, "--dry-run", "--json").json
    assert plan["estimate"]["low"] < plan["estimate"]["expected"] < plan["estimate"]["high"]
    halved = plan["alternatives"]["--batch"]["expected"]
    assert halved == pytest.approx(plan["estimate"]["expected"] / 2)
    assert plan["needs_confirmation"] and not Path("home").exists()


def test_an_unknown_price_is_not_estimated_at_zero(offline, write):
    result = offline("run", write(items("a")), "--dry-run", "--model", "local:mystery")
    assert "Estimated cost: unknown" in result.out and "$" not in result.out


@pytest.mark.parametrize("command", ["worker", "dispatcher", "flower"])
def test_a_deployments_process_says_which_variables_it_needs(offline, command):
    result = offline(command)
    assert result.code == 2 and "TIEBREAK_REDIS_URL" in result.err


def test_help_loads_no_database_driver_sdk_or_web_server():
    code = "import sys, tiebreak.cli as c; c.main(['run', '--help']); print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "--max-cost" in result.stdout
    heavy = {"sqlalchemy", "psycopg", "celery", "anthropic", "rich", "scipy", "fastapi", "flower"}
    assert heavy & set(result.stdout.splitlines()[-1].split()) == set()
