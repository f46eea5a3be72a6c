"""One real deployment for the whole run: Postgres, Redis, a worker, a dispatcher, the simulator."""

import os
from dataclasses import fields

import pytest
from hypothesis import settings

from tiebreak.evals.rig import Rig, clean_variables, eventually
from tiebreak.models import jobs
from tiebreak.simulator import Simulator
from tiebreak.simulator.options import Options

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _no_real_providers(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() - clean_variables().keys() - {"TIEBREAK_REQUIRE_BROWSER"}:
            patch.delenv(name)
        patch.setenv("TIEBREAK_HOME", str(tmp_path_factory.mktemp("unused-home")))
        yield


@pytest.fixture(scope="session")
def shared_simulator():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture(scope="session")
def rig(tmp_path_factory, shared_simulator):
    with Rig(tmp_path_factory.mktemp("rig"), shared_simulator.environment()) as rig:
        rig.worker(1000)
        rig.dispatcher()
        rig.wait_for_slots(1000)
        yield rig


@pytest.fixture
def provider(rig, shared_simulator):
    """The simulator behind the rig's live jobs, with an empty ledger and no script."""
    shared_simulator.ledger.clear()
    yield shared_simulator
    for job in rig.client.jobs():
        if job.state in ("running", "paused"):
            # Unlike the client, this does not mind a job that has just finished.
            jobs.cancel(rig.database, job.id)
    for option in fields(Options):
        setattr(shared_simulator, option.name, option.default)
    eventually(lambda: not any(job.in_flight for job in rig.client.jobs()))


@pytest.fixture
def client(rig, provider):
    return rig.client
