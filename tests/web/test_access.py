import http.client
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from tiebreak.review.errors import InputError
from tiebreak.web import access
from tiebreak.web.server import serve


def test_every_operation_and_page_needs_the_token(stranger):
    paths = stranger.get("/openapi.json").json()["paths"]
    del paths["/health"]

    for path, ways in paths.items():
        for method in ways:
            for given in ("", "Bearer", "Bearer wrong", "Bearer é".encode()):
                reply = stranger.request(method, path, headers={"authorization": given})
                assert reply.status_code == 401, (method, path)
    for path in ("/", "/jobs/j1", "/jobs/j1/export", "/jobs/j1/items/1", "/docs"):
        assert stranger.get(path).headers["location"].startswith("/login")
    assert stranger.post("/jobs/j1", data={"do": "delete"}).status_code == 401


def test_the_link_sets_a_cookie_that_is_not_the_token_and_opens_only_pages(stranger, token):
    reply = stranger.get("/login", params={"token": token})

    cookie = reply.headers["set-cookie"]
    assert (reply.status_code, reply.headers["location"]) == (303, "/")
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and token not in cookie
    assert stranger.get("/").status_code == 200
    assert stranger.get("/api/jobs").status_code == 401
    stranger.post("/logout")
    assert stranger.get("/").status_code == 303


def test_a_wrong_token_is_taken_out_of_the_address_too(stranger):
    reply = stranger.get("/login?token=nearly-right")
    assert "nearly" not in reply.headers["location"]
    assert "set-cookie" not in reply.headers


@pytest.mark.parametrize("wanted", ["//other.invalid", "https://other.invalid", "/jobs/\\x", ""])
def test_signing_in_leads_only_to_our_pages(stranger, token, wanted):
    assert stranger.post("/login", data={"token": token, "next": wanted}).headers["location"] == "/"


def test_a_session_ends_and_belongs_to_one_token(monkeypatch):
    token = access.Token("one")
    session = token.new_session()
    signature = session.partition(".")[2]
    assert token.accepts(session)
    assert not access.Token("two").accepts(session)
    assert not any(map(token.accepts, ["", "é.é", f"{int(time.time()) * 2}.{signature}"]))
    monkeypatch.setattr(access, "SESSION_SECONDS", -1)
    assert not token.accepts(token.new_session())


def test_a_browser_without_fetch_metadata_is_judged_by_its_origin(stranger, site, token):
    stranger.get("/login", params={"token": token})
    for origin, status in ((site, 404), ("http://127.0.0.1:1", 403), ("null", 403)):
        reply = stranger.post("/jobs/j1", data={"do": "delete"}, headers={"origin": origin})
        assert reply.status_code == status


@pytest.mark.parametrize(("is_known", "status"), [(True, 413), (False, 401)])
def test_a_request_is_refused_before_its_body_is_sent(site, token, is_known, status):
    connection = http.client.HTTPConnection(site.removeprefix("http://"), timeout=30)
    headers = {"content-type": "application/json", "content-length": access.MAX_BODY_BYTES + 1}
    headers["authorization"] = f"Bearer {token if is_known else 'unknown'}"
    connection.request("POST", "/api/jobs", headers=headers)

    reply = connection.getresponse()
    assert reply.status == status
    assert (b"100 MB" in reply.read()) == is_known
    connection.close()


def test_a_body_of_unstated_length_is_cut_off_at_the_limit(api, stranger):
    megabytes = (b" " * 10**6 for _ in range(access.MAX_BODY_BYTES // 10**6 + 1))
    reply = api.post("/api/jobs", content=megabytes, headers={"content-type": "application/json"})
    assert (reply.status_code, reply.json()["error"]) == (413, "too_large")
    assert stranger.post("/login", data={"token": "x" * 20_000}).status_code == 413


def test_the_form_signs_in_and_returns_to_the_page_wanted(visitor, token, run_questions):
    job = run_questions("a: 1")
    visitor.goto(f"/jobs/{job.id}/items/1")

    visitor.get_by_label("Token").fill("wrong")
    visitor.keyboard.press("Enter")
    assert "not this server's token" in visitor.get_by_role("alert").inner_text()
    visitor.get_by_label("Token").fill(token)
    visitor.keyboard.press("Enter")

    visitor.wait_for_url(f"/jobs/{job.id}/items/1")
    assert visitor.evaluate("document.cookie") == ""


@pytest.fixture
def neighbour(tmp_path):
    """Another site on this host, to which the browser's SameSite rule does not apply."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_a_site_on_another_port_can_link_but_neither_read_nor_submit(
    visitor, site, token, neighbour, run_questions
):
    job = run_questions("private: 1")
    url = f"{site}/jobs/{job.id}"
    visitor.goto(f"/login?token={token}")
    visitor.goto(neighbour)

    read = "url => fetch(url, {credentials: 'include'}).then(r => r.text(), () => 'blocked')"
    for address in (url, f"{url}/export", f"{site}/api/jobs"):
        assert visitor.evaluate(read, address) == "blocked"
    form = f'<form method="post" action="{url}"><button name="do" value="delete">Go</button></form>'
    visitor.set_content(f'<iframe src="{url}/items/1"></iframe>{form}')
    assert "private" not in visitor.frames[1].content()
    with visitor.expect_navigation() as sent:
        visitor.get_by_role("button").click()
    assert sent.value.status == 403
    assert job.status().decided == 1

    visitor.goto(neighbour)
    visitor.set_content(f'<a href="{url}">The job</a>')
    with visitor.expect_navigation() as followed:
        visitor.get_by_role("link").click()
    assert (followed.value.status, visitor.url) == (200, url)


def test_serve_makes_a_token_and_prints_it_once(rig):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-P", "-m", "tiebreak", "serve", "--port", str(port)]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=rig.variables, **output) as server:
        try:
            link = server.stdout.readline().strip()
            token = re.fullmatch(r"http://127\.0\.0\.1:\d+/login\?token=([\w-]{43})", link)[1]
            with httpx2.Client(trust_env=False, follow_redirects=True, timeout=60) as browser:
                assert "<h1>Jobs</h1>" in browser.get(link).text
        finally:
            server.send_signal(signal.SIGINT)
        printed = "".join(server.communicate())

    assert token not in printed
    assert "Traceback" not in printed


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="in use"):
        serve(*taken.getsockname())
