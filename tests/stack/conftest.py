import json
import os
import subprocess
from pathlib import Path

import pytest

from tiebreak.settings import PROVIDERS

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def checkout():
    return CHECKOUT


@pytest.fixture
def clean_variables():
    """The environment without the developer's own keys, servers and import path."""
    prefixes = ("TIEBREAK_", "PYTHONPATH", *(f"{name.upper()}_" for name in PROVIDERS))
    kept = {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}
    return kept | {"no_proxy": "127.0.0.1"}


@pytest.fixture
def run_example():
    """Runs the README's job with the given program, and checks that it is finished."""

    def run(program, variables, folder):
        questions = CHECKOUT / "examples/questions.jsonl"
        command = [program, "run", questions, "--simulate", "--json"]
        result = subprocess.run(
            command, env=variables, cwd=folder, capture_output=True, text=True, timeout=90
        )
        assert result.returncode == 0, result.stderr
        job = json.loads(result.stdout)
        assert job["state"] == "done"
        assert job["decided"] + job["needs_review"] == len(questions.read_text().splitlines())

    return run
