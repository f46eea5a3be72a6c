import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from tiebreak.providers.gateway import Gateway
from tiebreak.review.calls import Request
from tiebreak.review.errors import ServiceError
from tiebreak.simulator.process import SimulatorProcess


def test_the_child_serves_any_chat_model_and_inherits_no_key(monkeypatch, tmp_path):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-dummy-secret")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "random.py").write_text("raise SystemExit('a file in the working folder')")
    schema = {"type": "object", "additionalProperties": False}
    with SimulatorProcess() as child, closing(Gateway(child.credentials())) as gateway:
        usage = gateway.call(Request("openai:brand-new", "Be brief.", "Hi", schema, 900, 20)).usage
        assert child.totals()["thinking_tokens"] == usage.thinking_tokens > 0
        assert "ANTHROPIC_API_KEY" not in psutil.Process(child.pid).environ()
        assert child.alive
    assert not child.alive


def test_the_child_ends_when_its_parent_is_killed():
    code = (
        "import os; from tiebreak.simulator.process import SimulatorProcess; "
        "child = SimulatorProcess(); print('started', flush=True); os.kill(os.getpid(), 9)"
    )
    # The child shares the parent's standard error, so this returns only when both have ended.
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60)
    assert (ended.stdout, ended.stderr) == (b"started\n", b"")


def test_a_child_that_cannot_start_is_reported():
    with pytest.raises(ServiceError):
        SimulatorProcess("--latency", "soon")
