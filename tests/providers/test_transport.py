"""The connection layer, against servers that frame their replies as the simulator does not."""

import gzip
import json
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import trustme

from tiebreak.providers.connection import shared_tls
from tiebreak.review.calls import FailureKind as Kind
from tiebreak.settings import Credentials

BODY = json.dumps({"choices": [{"message": {"content": "{}"}, "finish_reason": "stop"}]}).encode()
OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n" % (len(BODY), BODY)


def sized(body, head=OK):
    return head + b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


@contextmanager
def serving(reply, *, hang_up=False, tls=None, read_body=True):
    """Yields a server that gives every request the same bytes, a few at a time."""

    class Handler(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self):
            server.connections += 1
            while head := list(iter(lambda: self.rfile.readline().strip().decode(), "")):
                server.requests.append(head[0])
                length = next((h for h in head if h.lower().startswith("content-length")), ":0")
                self.rfile.read(int(length.split(":")[1]) * read_body)
                for at in range(0, len(reply), 7):
                    self.wfile.write(reply[at : at + 7])
                if hang_up:
                    self.connection.shutdown(socket.SHUT_RDWR)
                    server.hung_up.set()
                    return

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, server.connections, server.requests = True, 0, []
        server.hung_up = threading.Event()
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_address[1]}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def caller(connect, ask):
    def caller(url):
        gateway = connect({"local": Credentials(None, url)})
        return lambda **changes: gateway.call(ask(model="local:any", **changes))

    return caller


@pytest.mark.parametrize(
    "reply",
    [
        sized(BODY),
        CHUNKED + b"0\r\nTrailer: x\r\n\r\n",
        b"HTTP/1.1 100 Continue\r\n\r\n" + sized(BODY),
        sized(gzip.compress(BODY), OK + b"Content-Encoding: gzip\r\n"),
    ],
    ids=["sized", "chunked", "interim", "compressed"],
)
def test_one_connection_serves_call_after_call(reply, caller):
    with serving(reply) as server:
        call = caller(server.url)
        assert [call().text for _ in range(3)] == ["{}"] * 3
    assert server.connections == 1
    assert server.requests[0] == "POST /v1/chat/completions HTTP/1.1"


@pytest.mark.parametrize("reply", [sized(BODY), b"HTTP/1.0 200 OK\r\n\r\n" + BODY], ids=len)
def test_a_connection_that_the_server_closed_is_not_used_again(reply, caller):
    with serving(reply, hang_up=True) as server:
        call = caller(server.url)
        assert call().text == "{}"
        server.hung_up.wait(10)
        assert call().text == "{}"


@pytest.mark.parametrize("reply", [CHUNKED, sized(BODY + b" ")[:-1], OK, b"SSH-2.0\r\n"], ids=len)
def test_a_reply_that_stops_short_is_broken(reply, caller):
    with serving(reply, hang_up=True) as server:
        assert caller(server.url)().failure.kind is Kind.BROKEN


def test_an_answer_that_comes_before_the_upload_ends_is_read(caller):
    with serving(sized(b"", b"HTTP/1.1 413 Big\r\n"), hang_up=True, read_body=False) as server:
        assert caller(server.url)(user="x" * 20_000_000).failure.kind is Kind.TOO_LARGE


@pytest.mark.parametrize(
    ("trusted", "name", "works"),
    [(True, "127.0.0.1", True), (False, "127.0.0.1", False), (True, "other.test", False)],
)
def test_tls_checks_the_issuer_and_the_name(trusted, name, works, caller, monkeypatch, tmp_path):
    issuer, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issuer.issue_cert(name).configure_cert(tls)
    (issuer if trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    shared_tls.cache_clear()
    with serving(sized(BODY), tls=tls) as server:
        call = caller(server.url)
        failures = [call().failure for _ in range(2)]
    shared_tls.cache_clear()
    assert [f and f.kind for f in failures] == [None if works else Kind.UNAVAILABLE] * 2
    assert server.connections == works


def test_a_remote_host_is_reached_through_the_proxy_but_never_by_a_simulated_call(
    caller, monkeypatch
):
    with serving(sized(BODY)) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        call = caller("http://models.invalid/v1")
        assert call().text == "{}"
        assert call(simulation={"seed": "1"}).failure.kind is Kind.REJECTED
    assert proxy.requests == ["POST http://models.invalid/v1/chat/completions HTTP/1.1"]


def test_a_failed_model_lookup_is_free_and_is_tried_again(connect, ask):
    with serving(b"", hang_up=True) as server:
        gateway = connect({"anthropic": Credentials("dummy-key", server.url)})
        while len(server.requests) < 2:
            assert gateway.call(ask()).failure.kind is Kind.UNAVAILABLE
            time.sleep(0.05)
    assert set(server.requests) == {"GET /v1/models/claude-sonnet-5-6 HTTP/1.1"}


def test_a_thousand_greenlets_fit_in_memory_and_leak_nothing_when_interrupted():
    script = Path(__file__).with_name("under_gevent.py")
    report = json.loads(subprocess.check_output([sys.executable, script]))
    assert report.pop("megabytes") < 400
    assert report.pop("forks") <= 1
    assert report == {
        "peak_in_flight": 1000,
        "interrupted": 1000,
        "model_lookups": 1,
        "sockets_left": 0,
    }
