import io
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tiebreak.cli import main


@dataclass
class Result:
    code: int
    raw: bytes
    err: str

    @property
    def out(self):
        return self.raw.decode()

    @property
    def json(self):
        return json.loads(self.raw)

    @property
    def rows(self):
        return [json.loads(line) for line in self.raw.splitlines()]


@pytest.fixture
def offline(capsysbinary, monkeypatch, tmp_path):
    """Runs a command in this process, in an empty folder, with no key and no server."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TIEBREAK_HOME", str(tmp_path / "home"))

    def run(*arguments, typed=None, piped=""):
        """With `typed`, it has a terminal on which the user types that."""
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((typed or piped).encode())))
            for stream in (sys.stdin, sys.stderr) if typed else ():
                patch.setattr(stream, "isatty", lambda: True)
            code = main([os.fspath(each) for each in arguments])
        out, err = capsysbinary.readouterr()
        assert b"Traceback" not in err and b"Unexpected" not in err, err.decode()
        return Result(code, out, err.decode())

    return run


@pytest.fixture
def tiebreak(offline, rig, provider, monkeypatch):
    """The same against the shared deployment, whose live jobs go to `provider`."""
    for name in ("TIEBREAK_DATABASE_URL", "TIEBREAK_REDIS_URL"):
        monkeypatch.setenv(name, rig.variables[name])
    return offline


@pytest.fixture
def write(tmp_path):
    def write(rows, name="items.jsonl"):
        (path := tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write


@pytest.fixture(scope="session")
def program():
    return Path(sys.executable).with_name("tiebreak")
