import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook, WebhookVerificationError
from structlog.testing import capture_logs

from tiebreak.evals.rig import Rig, eventually
from tiebreak.review.errors import InputError
from tiebreak.settings import read_environment
from tiebreak.workers.webhooks import RETRY_SECONDS, check_settings, deliver_due

SECRET = "whsec_" + base64.b64encode(b"a key for the tests, of 32 bytes").decode()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.received.append((self.path, dict(self.headers), body))
        if self.server.status:
            self.send_response(self.server.status)
            self.send_header("location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.status = [], 204
        server.environment = settings(f"http://127.0.0.1:{server.server_port}/hook-4711", SECRET)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def database(idle_client):
    return idle_client.services.database()


def settings(url, secret):
    return read_environment({"TIEBREAK_WEBHOOK_URL": url, "TIEBREAK_WEBHOOK_SECRET": secret})


def paused_job(client):
    job = client.submit(["private question"], name="private name", simulate=True)
    job.pause("private reason")
    return job


def waits(database):
    query = "SELECT ceil(extract(epoch FROM next_try_at - now())) FROM job_events"
    return [int(row[0]) for row in database.run(query)]


def test_a_paused_job_is_reported_once_signed_and_without_user_text(
    idle_client, database, receiver
):
    job = paused_job(idle_client)

    deliver_due(database, receiver.environment)
    deliver_due(database, receiver.environment)

    ((_, headers, body),) = receiver.received
    event = Webhook(SECRET).verify(body, headers)
    assert event["type"] == "job.paused"
    expected = {"id": job.id, "state": "paused", "mode": "simulated", "total": 1, "remaining": 1}
    assert event["data"].items() >= expected.items()
    assert b"private" not in body
    assert waits(database) == []
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(body.replace(b"paused", b"done"), headers)


def test_a_running_dispatcher_reports_a_finished_job(tmp_path, receiver):
    hook = {"TIEBREAK_WEBHOOK_URL": receiver.environment.webhook_url}
    with Rig(tmp_path, {}) as rig:
        rig.worker()
        rig.dispatcher(**hook, TIEBREAK_WEBHOOK_SECRET=SECRET, no_proxy="127.0.0.1")
        job = rig.client.submit(["q"], simulate=True)
        ((_, headers, body),) = eventually(lambda: receiver.received)

    event = Webhook(SECRET).verify(body, headers)
    assert (event["type"], event["data"]["id"]) == ("job.done", job.id)


def test_the_manuals_receiver_accepts_a_finished_job(
    idle_client, database, receiver, manual, monkeypatch
):
    idle_client.submit(["q"])
    database.run("UPDATE jobs SET state = 'done', finished_at = now()")
    deliver_due(database, receiver.environment)
    ((_, headers, body),) = receiver.received
    monkeypatch.setenv("TIEBREAK_WEBHOOK_SECRET", SECRET)
    (code,), (shown,) = manual("python"), map(json.loads, manual("json")[-1:])

    exec(code, names := {"headers": headers, "body": body})

    assert names["event"]["type"] == shown["type"] == "job.done"
    assert names["event"]["data"].keys() == shown["data"].keys()


@pytest.mark.parametrize("status", [500, 307, None], ids=["error", "redirect", "hang-up"])
def test_a_failed_delivery_waits_and_comes_again_under_the_same_id(
    idle_client, database, receiver, status
):
    paused_job(idle_client)
    receiver.status = status

    with capture_logs() as logs:
        deliver_due(database, receiver.environment)
        deliver_due(database, receiver.environment)
    assert [path for path, _, _ in receiver.received] == ["/hook-4711"]
    assert len(logs) == 1
    assert "hook-4711" not in str(logs)

    receiver.status = 200
    database.run("UPDATE job_events SET next_try_at = now()")
    deliver_due(database, receiver.environment)
    first, second = (headers["webhook-id"] for _, headers, _ in receiver.received)
    assert first == second
    assert waits(database) == []


def test_retries_back_off_and_end(idle_client, database, receiver):
    paused_job(idle_client)
    receiver.status = 503
    seen = []
    for _ in range(len(RETRY_SECONDS) + 2):
        deliver_due(database, receiver.environment)
        seen += waits(database)
        database.run("UPDATE job_events SET next_try_at = now()")

    assert seen == pytest.approx(RETRY_SECONDS, abs=4)
    assert len(receiver.received) == len(RETRY_SECONDS) + 1


def test_several_dispatchers_send_each_event_once(idle_client, database, receiver):
    jobs = [paused_job(idle_client).id for _ in range(8)]

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: deliver_due(database, receiver.environment), range(4)))

    reported = [json.loads(body)["data"]["id"] for _, _, body in receiver.received]
    assert sorted(reported) == sorted(jobs)


def test_without_a_webhook_events_are_dropped(idle_client, database):
    paused_job(idle_client)
    assert len(waits(database)) == 1

    check_settings(read_environment({}))
    deliver_due(database, read_environment({}))

    assert waits(database) == []


@pytest.mark.parametrize(
    "secret", ["", "whsec_", "c2hvcnQ=", "not base64, though long enough to be"]
)
def test_a_url_needs_a_usable_secret(secret):
    with pytest.raises(InputError, match="openssl rand"):
        check_settings(settings("http://127.0.0.1/hook", secret))


@pytest.mark.parametrize("url", ["127.0.0.1/hook", "ftp://127.0.0.1", "http://", "http://a:b:c"])
def test_a_url_must_be_one(url):
    with pytest.raises(InputError, match="should look like"):
        check_settings(settings(url, SECRET))
