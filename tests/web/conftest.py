import os
import re
import shutil
import socket
import threading
from contextlib import contextmanager
from itertools import count

import httpx2
import pytest
from psycopg.conninfo import make_conninfo

from tiebreak.client import Client
from tiebreak.migrations import migrate
from tiebreak.models.database import Database
from tiebreak.settings import read_environment
from tiebreak.simulator import Action
from tiebreak.web.server import server_for

TOKEN = "a-token-for-the-tests"
QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def token():
    return TOKEN


@pytest.fixture(scope="session")
def manual(pytestconfig):
    """The HTTP page's code blocks in a language."""
    text = (pytestconfig.rootpath / "docs/http.md").read_text()
    return lambda language: re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


@contextmanager
def serving(client):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = server_for(client, TOKEN)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def http_client(url, **headers):
    return httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60, verify=False)


@pytest.fixture(scope="session")
def site(rig):
    """The address of a server on the rig."""
    with serving(rig.client) as url:
        yield url


@pytest.fixture
def api(site, client):
    with http_client(site, authorization=f"Bearer {TOKEN}") as api:
        yield api


@pytest.fixture
def stranger(site):
    with http_client(site) as stranger:
        yield stranger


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


@pytest.fixture
def idle_api(idle_client):
    with serving(idle_client) as url, http_client(url, authorization=f"Bearer {TOKEN}") as api:
        yield api


@pytest.fixture
def api_without_postgres(tmp_path):
    environment = read_environment({"TIEBREAK_DATABASE_URL": make_conninfo(host=str(tmp_path))})
    with (
        Client(environment) as client,
        serving(client) as url,
        http_client(url, authorization=f"Bearer {TOKEN}") as api,
    ):
        yield api


@pytest.fixture
def run_questions(client, provider):
    """Runs questions that spell out their replies, as "name: solver A | solver B | resolver"."""

    def script(asked):
        answers = asked.blocks["question"][0].partition(": ")[2].split(" | ")
        turn = 2 if asked.task == "resolve" else int("haiku" in asked.model)
        answer = answers[turn % len(answers)]
        if answer == "refuse":
            return Action(refusal="cyber")
        reasons = {"key_steps": [f"So {answer}"], "rejected_approaches": [], "potential_errors": []}
        reasons |= {"interpretation": f"Read as {answer}", "rationale": f"Because {answer}"}
        return Action(reply={**reasons, "answer": answer, "confidence": (0.8, 0.7, 0.95)[turn]})

    def run(*items, **options):
        provider.script, numbers = script, count(1)
        items = [{"id": f"q{next(numbers)}", "question": i} if type(i) is str else i for i in items]
        job = client.submit(items, roles={"solver_b": "claude-haiku-4-5"}, **options)
        job.wait(timeout=60)
        return job

    return run


# Not for the session: while Playwright runs, no other test can start an event loop.
@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        refuse = pytest.fail if os.environ.get("TIEBREAK_REQUIRE_BROWSER") else pytest.skip
        refuse("The page's tests need `chromium` on the PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)
        yield browser
        browser.close()


@pytest.fixture
def visitor(browser, site):
    """A page that is not signed in."""
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    with browser.new_context(base_url=site) as context:
        yield context.new_page()


@pytest.fixture
def page(visitor, site, client):
    """A signed-in page. A script error, a breach of the policy or a foreign request fails."""
    faults = []
    visitor.on("pageerror", faults.append)
    visitor.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    visitor.on("request", lambda sent: sent.url.startswith(f"{site}/") or faults.append(sent.url))
    visitor.request.get(f"/login?token={TOKEN}", max_redirects=0)
    yield visitor
    assert faults == []


@pytest.fixture
def press(page):
    """Presses a key that leads to another page, and waits until that page takes keys."""

    def press(key):
        with page.expect_navigation():
            page.keyboard.press(key)

    return press
