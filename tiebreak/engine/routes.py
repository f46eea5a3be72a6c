"""Where a job's calls go: the user's providers, or a loopback simulator with a dummy key."""

import threading
from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

from tiebreak.review.settings import Mode
from tiebreak.settings import Credentials
from tiebreak.simulator.process import SimulatorProcess

Client = TypeVar("Client")


class Routes(Generic[Client]):
    def __init__(
        self,
        connect: Callable[[Mapping[str, Credentials]], Client],
        credentials: Mapping[str, Credentials],
    ) -> None:
        self._connect = connect
        self._live = connect(credentials)
        self._simulated: tuple[SimulatorProcess, Client] | None = None
        self._starting = threading.Lock()

    def client(self, mode: Mode) -> Client:
        if mode == "live":
            return self._live
        with self._starting:
            if not (self._simulated and self._simulated[0].alive):
                simulator = SimulatorProcess()
                self._simulated = simulator, self._connect(simulator.credentials())
            return self._simulated[1]
