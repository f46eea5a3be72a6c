"""The simulator as a child process, which ends when its parent does."""

import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from typing import Self

import orjson

from tiebreak.review.errors import ServiceError
from tiebreak.settings import Credentials, read_environment
from tiebreak.simulator.options import API_KEY, credentials_for

# What Python needs to start and find this package. No key is among them.
_INHERITED = ("PYTHON", "LD_LIBRARY_PATH", "DYLD_", "HOME", "TMPDIR")


class SimulatorProcess:
    def __init__(self, *flags: str) -> None:
        """Takes the flags of `python -m tiebreak.simulator`, and returns once it listens."""
        self.api_key = API_KEY
        variables = read_environment().variables
        command = [sys.executable, "-P", "-m", "tiebreak.simulator", *flags]
        self._child = subprocess.Popen(
            [*command, "--api-key", self.api_key, "--until-eof"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={name: value for name, value in variables.items() if name.startswith(_INHERITED)},
            # Ctrl-C is for the parent, which may still have calls to finish.
            start_new_session=True,
        )
        try:
            assert self._child.stdout
            self.url = self._child.stdout.readline().decode().strip()
            if not self.url:
                raise ServiceError("The simulator did not start. Its error is in the log above.")
        except BaseException:
            self.stop()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def credentials(self) -> dict[str, Credentials]:
        return credentials_for(self.url, self.api_key)

    def totals(self) -> dict[str, int]:
        with closing(HTTPConnection(self.url.removeprefix("http://"), timeout=30)) as connection:
            connection.request("GET", "/totals")
            totals: dict[str, int] = orjson.loads(connection.getresponse().read())
        return totals

    def stop(self) -> None:
        with self._child:
            self._child.kill()
