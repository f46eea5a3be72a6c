import json

import pytest
import typer
from typer.testing import CliRunner

from tiebreak.cli import evaluating


@pytest.fixture
def write(tmp_path):
    def write(rows, name="items.jsonl"):
        path = tmp_path / name
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return str(path)

    return write


@pytest.fixture
def command():
    """Runs eval or calibrate in this process. Errors are raised; --json output is parsed."""
    app = typer.Typer()
    evaluating.register(app)

    def command(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    return command


@pytest.fixture
def on_rig(command, rig, provider, monkeypatch):
    for name in ("TIEBREAK_DATABASE_URL", "TIEBREAK_REDIS_URL"):
        monkeypatch.setenv(name, rig.variables[name])
    return command


@pytest.fixture
def recording(write):
    """A file in which each item, whose reference is 1, has the given answers as its samples."""

    def recording(model, *answers, tokens=10, confidence=None):
        sample = {"output_tokens": tokens, "confidence": confidence}
        rows = [
            {
                "id": f"p{number}",
                "question": f"problem {number}",
                "reference": "1",
                "model": model,
                "samples": [{**sample, "answer": answer} for answer in samples],
            }
            for number, samples in enumerate(answers)
        ]
        return write(rows, f"{model}.jsonl")

    return recording
