"""The simulator as a server on loopback."""

import asyncio
import socket
import threading
from dataclasses import dataclass
from typing import Self

from tiebreak.settings import Credentials, provider_variables
from tiebreak.simulator.batches import Batch
from tiebreak.simulator.exchange import Entry
from tiebreak.simulator.options import Options, credentials_for
from tiebreak.simulator.provider import Provider
from tiebreak.simulator.routes import Routes
from tiebreak.simulator.wire import Connection

_BACKLOG = 4096


@dataclass(kw_only=True, eq=False)
class Simulator(Options):
    """Serves on a thread of its own inside a `with` block. Under gevent, use SimulatorProcess."""

    port: int = 0

    def __enter__(self) -> Self:
        listener = socket.create_server(("127.0.0.1", self.port), backlog=_BACKLOG)
        self.port = listener.getsockname()[1]
        self._provider = Provider(self)
        self._routes = Routes(self._provider)
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._thread = threading.Thread(target=self._run, args=(listener,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()
        self._routes.desk.close()
        if error := self._provider.script_error:
            raise error

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def ledger(self) -> list[Entry]:
        """Every model call so far, refused ones included."""
        return self._provider.ledger

    @property
    def batches(self) -> list[Batch]:
        return list(self._routes.desk.batches.values())

    @property
    def in_flight(self) -> int:
        return self._routes.in_flight

    @property
    def peak_in_flight(self) -> int:
        return self._routes.peak_in_flight

    def totals(self) -> dict[str, int]:
        return self._routes.totals()

    def credentials(self) -> dict[str, Credentials]:
        return credentials_for(self.url, self.api_key)

    def environment(self) -> dict[str, str]:
        """The variables that point every provider here."""
        variables: dict[str, str] = {}
        for provider, credentials in self.credentials().items():
            key, url = provider_variables(provider)
            variables |= {key: self.api_key, url: str(credentials.base_url)}
        return variables

    def _run(self, listener: socket.socket) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve(listener))

    async def _serve(self, listener: socket.socket) -> None:
        live: set[asyncio.Transport] = set()
        server = await self._loop.create_server(
            lambda: Connection(self._routes.start, live), sock=listener, backlog=_BACKLOG
        )
        await self._stopping.wait()
        server.close()
        for transport in list(live):
            transport.abort()
