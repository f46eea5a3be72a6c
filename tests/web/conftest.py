import pytest
from psycopg.conninfo import make_conninfo

from tiebreak.client import Client
from tiebreak.migrations import migrate
from tiebreak.models.database import Database
from tiebreak.settings import read_environment


@pytest.fixture(scope="session")
def idle_database(rig):
    """The URL of a second database, which no worker or dispatcher serves."""
    with rig.database.connect() as connection:
        connection.execute("CREATE DATABASE idle")
    url = make_conninfo(rig.servers.database_url, dbname="idle")
    database = Database(url)
    migrate(database)
    database.close()
    return url


@pytest.fixture
def idle_client(idle_database):
    with Client(read_environment({"TIEBREAK_DATABASE_URL": idle_database})) as client:
        yield client
        client.services.database().run("DELETE FROM jobs")
