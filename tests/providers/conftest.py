import os
from dataclasses import replace

import pytest

from tiebreak.providers.gateway import Gateway
from tiebreak.review.calls import Step
from tiebreak.review.items import Item
from tiebreak.review.requests import RequestWriter
from tiebreak.review.settings import JobSettings
from tiebreak.simulator import Simulator


@pytest.fixture(autouse=True)
def no_provider_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def sim():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def connect():
    gateways = []

    def connect(credentials):
        gateways.append(Gateway(credentials))
        return gateways[-1]

    yield connect
    for gateway in gateways:
        gateway.close()


@pytest.fixture
def gateway(sim, connect):
    return connect(sim.credentials())


@pytest.fixture(scope="session")
def ask():
    """Makes a solver's request, with any members changed."""
    item = Item(id="1", question="What is 6 times 7?")
    request = RequestWriter(JobSettings(timeout=20)).request(item, Step("solver_a", "solve"))
    return lambda **changes: replace(request, **changes)
