import csv
import gzip
import io
import json
import os
import shutil
import subprocess
import threading

import pytest
from python_calamine import CalamineWorkbook

from tiebreak.evals.rig import eventually
from tiebreak.simulator import Action
from tiebreak.web import schemas

DEAR = {"items": ["What is 2 + 2?"], "prices": {"claude-sonnet-5-6": {"input": 1e6, "output": 1e6}}}


def test_a_job_goes_from_items_to_verdicts_in_the_documented_shapes(api, client):
    items = [{"id": "007", "question": "What is 2 + 2?", "team": "a"}]
    created = api.post("/api/jobs", json={"items": items, "name": "sums", "strategy": "single"})
    assert created.status_code == 201
    client.job(created.json()["id"]).wait(timeout=60)

    url = created.headers["location"]
    job = schemas.JobBody.model_validate_json(api.get(url).content, strict=True)
    page = schemas.VerdictPage.model_validate_json(api.get(f"{url}/verdicts").content, strict=True)
    trail = api.get(f"{url}/trail", params={"item": "007"}).content
    listed = schemas.JobPage.model_validate_json(api.get("/api/jobs").content, strict=True)

    assert (job.name, job.state, job.decided, job.calls) == ("sums", "done", 1, 1)
    assert [(row.item, row.metadata) for row in page.verdicts] == [("007", {"team": "a"})]
    assert schemas.TrailBody.model_validate_json(trail, strict=True).calls[0].role == "solver_a"
    assert listed.jobs[0].id == job.id


def test_a_repeated_idempotency_key_gives_the_first_job(idle_api, idle_client):
    def submit(question):
        headers = {"idempotency-key": "nightly"}
        return idle_api.post("/api/jobs", json={"items": [question]}, headers=headers)

    assert submit("one").json()["id"] == submit("one").json()["id"]
    assert "different job" in submit("two").json()["detail"]
    assert len(idle_client.jobs()) == 1


@pytest.mark.parametrize(
    ("name", "content", "job_name"),
    [
        ("März.csv", "Frage;id\r\nWie spät?;7\r\n".encode("utf-16"), "März.csv"),
        ("../up/a.csv.gz", gzip.compress("Frage,id\nWie spät?,7\n".encode()), "a.csv.gz"),
        ("..", '{"Frage": "Wie spät?", "id": 7}'.encode(), "upload"),
    ],
    ids=["utf-16", "gzip", "nameless"],
)
def test_an_upload_is_read_like_a_file(api, client, name, content, job_name):
    options = {"options": json.dumps({"question": "Frage", "strategy": "single"})}
    created = api.post("/api/jobs", files={"file": (name, content)}, data=options).json()

    assert created["name"] == job_name
    assert client.job(created["id"]).trail("7").row.question == "Wie spät?"


def test_a_dry_run_prices_the_job_and_stores_nothing(idle_api, idle_client):
    reply = idle_api.post("/api/jobs", json={"items": ["a", "b"], "dry_run": True})

    plan = schemas.DryRun.model_validate_json(reply.content, strict=True)
    assert (reply.status_code, plan.total, plan.needs_confirmation) == (200, 2, False)
    assert 0 < plan.alternatives["--batch"].expected < plan.estimate.expected < plan.estimate.high
    assert idle_client.jobs() == []


def test_a_dear_job_needs_a_yes_or_a_cap(idle_api, idle_client):
    refused = idle_api.post("/api/jobs", json=DEAR)
    assert (refused.status_code, refused.json()["error"]) == (409, "confirmation_needed")
    assert "`yes`" in refused.json()["detail"]
    assert idle_api.post("/api/jobs", json=DEAR | {"yes": "false"}).status_code == 409
    assert idle_client.jobs() == []

    assert idle_api.post("/api/jobs", json=DEAR | {"yes": True}).status_code == 201
    assert idle_api.post("/api/jobs", json=DEAR | {"max_cost": 5}).json()["max_cost"] == 5


def test_no_option_reads_a_file_on_the_server(api, tmp_path):
    (items := tmp_path / "items.jsonl").write_text('{"question": "private"}')
    (config := tmp_path / "job.toml").write_text('strategy = "single"')
    upload = {"file": ("a.jsonl", b'{"question": "q"}')}

    for request in (
        {"json": {"items": str(items)}},
        {"json": {"items": ["q"], "source": str(items)}},
        {"json": {"items": ["q"], "config": str(config)}},
        {"files": {"file": (None, str(items))}},
        {"files": upload, "data": {"options": json.dumps({"config": str(config)})}},
    ):
        assert api.post("/api/jobs", **request).status_code == 400, request


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("{", "not valid JSON"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        ('["q"]', "must be a JSON object"),
        ("{}", "`items` must be a list"),
        ('{"items": []}', "holds no items"),
        ('{"items": ["q", " "]}', "`skip_invalid`"),
        ('{"items": ["q"], "stratgy": "vote"}', "Did you mean 'strategy'"),
        ('{"items": ["q"], "strategy": ["vote"]}', "strategy: "),
        ('{"items": ["q"], "max_cost": NaN}', "max_cost: "),
        ('{"items": ["q"], "self": 1}', "no option 'self'"),
        ('{"items": ["q"], "\\ud800": 1}', ""),
    ],
)
def test_a_mistake_in_a_submission_is_named(api, body, says):
    reply = api.post("/api/jobs", content=body, headers={"content-type": "application/json"})
    assert (reply.status_code, reply.json()["error"]) == (400, "invalid_input")
    assert says in reply.json()["detail"]


def test_other_mistakes_get_their_own_status(api, run_questions):
    url = f"/api/jobs/{run_questions('a: 1').id}"
    misplaced = api.post("/api/jobs", files={"file": ("a.txt", b"q")}, data={"simulate": "true"})

    assert "`options`" in misplaced.json()["detail"]
    assert api.post("/api/jobs", content="q").status_code == 415
    assert api.get("/api/jobs/j%00").json()["error"] == "not_found"
    assert api.get(f"{url}/trail?item=nobody").status_code == 404
    assert api.put(url).status_code == 405
    assert "already done" in api.post(f"{url}/pause").json()["detail"]
    for query in ("statos=failed", "limit=1001", f"after={2**31}", "min_confidence=2"):
        assert api.get(f"{url}/verdicts?{query}").status_code == 400, query
    assert api.get(f"{url}/export?field=nothing&format=csv").status_code == 400


def test_pages_of_verdicts_and_of_jobs_join_up(api, client, run_questions):
    job = run_questions("a: 1", "b: 1 | 2 | 2", "c: 1", "d: 1", "e: 1")

    def verdicts(**query):
        page = api.get(f"/api/jobs/{job.id}/verdicts", params=query).json()
        return [row["item"] for row in page["verdicts"]], page["next"]

    assert verdicts(decided_by="agreement", limit=2) == (["q1", "q3"], 3)
    assert verdicts(decided_by="agreement", limit=2, after=3) == (["q4", "q5"], None)
    assert verdicts(search="B:", min_confidence=0.9) == (["q2"], None)
    newer = run_questions("f: 1")
    assert api.get("/api/jobs?limit=1").json()["next"] == newer.id
    assert api.get(f"/api/jobs?before={newer.id}").json()["jobs"][0]["id"] == job.id


def test_an_item_with_any_id_can_be_read_and_overruled(api, run_questions):
    ids = ["../a/b.txt", "50% ?#&=+", "..", "名前"]
    url = "/api/jobs/" + run_questions(*({"id": i, "question": "a: 1"} for i in ids)).id

    for item in ids:
        row = api.post(f"{url}/decisions", json={"item": item, "answer": "2", "note": "n"}).json()
        history = api.get(f"{url}/trail", params={"item": item}).json()["history"]
        assert (row["item"], row["decided_by"], row["note"]) == (item, "human", "n")
        assert [past["verdict"]["answer"] for past in history] == ["1", "2"]


def test_the_sample_offers_each_item_until_it_is_checked(api, run_questions):
    url, checked = f"/api/jobs/{run_questions('a: 1', 'b: 2').id}", []

    for _ in range(2):
        checked.append(api.get(f"{url}/sample").json()["row"]["item"])
        api.post(f"{url}/decisions", json={"item": checked[-1], "sampled": True})

    assert sorted(checked) == ["q1", "q2"]
    assert api.get(f"{url}/sample").status_code == 204


def test_a_job_can_be_paused_resumed_cancelled_and_deleted(idle_api):
    url = idle_api.post("/api/jobs", json={"items": ["q"]}).headers["location"]

    assert idle_api.post(f"{url}/pause").json()["state"] == "paused"
    resumed = idle_api.post(f"{url}/resume", json={"max_cost": 2.5}).json()
    assert (resumed["state"], resumed["max_cost"]) == ("running", 2.5)
    assert idle_api.post(f"{url}/cancel").json()["state"] == "cancelled"
    assert idle_api.delete(url).status_code == 204
    assert idle_api.get(url).status_code == 404


def test_retry_runs_failed_calls_again(api, provider, run_questions):
    job = run_questions("a: refuse", "b: 1")
    provider.script = None

    assert api.post(f"/api/jobs/{job.id}/retry").json()["retried"] == 1
    assert job.wait(timeout=60).failed == 0


def test_exports_hold_the_filtered_verdicts(api, run_questions):
    job = run_questions("a: 1", "b: 1 | 2 | 2")

    def export(format):
        return api.get(f"/api/jobs/{job.id}/export?format={format}&decided_by=resolver").content

    book = CalamineWorkbook.from_filelike(io.BytesIO(export("xlsx")))
    sheet = book.get_sheet_by_index(0, load_merged_cells=False)
    assert [row[0] for row in sheet.to_python()] == ["item", "q2"]
    table = csv.DictReader(io.StringIO(export("csv").decode("utf-8-sig")))
    assert [row["item"] for row in table] == ["q2"]
    assert json.loads(export("jsonl"))["answer"] == "2"


def test_metrics_keep_simulated_spend_apart_and_show_the_queue(api, client, provider):
    def metric(prefix):
        lines = api.get("/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(prefix))

    names = ("tiebreak_spend_usd{", "tiebreak_tokens{", "tiebreak_simulated_spend_usd{")
    before = list(map(metric, names))
    provider.script = lambda asked: Action(until=released)
    released = threading.Event()
    job = client.submit(["a", "b", "c"], strategy="single")
    eventually(lambda: metric('tiebreak_queue_depth{state="running"}') == 3)
    assert metric('tiebreak_items_remaining{job_state="running"}') == 3
    released.set()
    live = job.wait(timeout=60)
    simulated = client.submit(["a"], simulate=True).wait(timeout=60)

    grown = [metric(name) - value for name, value in zip(names, before, strict=True)]
    expected = (live.cost_usd, live.input_tokens + live.output_tokens, simulated.cost_usd)
    assert grown == pytest.approx(list(map(float, expected)))
    assert all(expected)


def test_without_postgres_the_server_says_so(api_without_postgres, stranger):
    assert stranger.get("/health").json() == {"status": "ok"}
    assert api_without_postgres.get("/health").status_code == 503
    assert api_without_postgres.get("/api/jobs").json()["error"] == "unavailable"
    assert "Postgres is not available" in api_without_postgres.get("/").text


def test_the_openapi_document_describes_the_options_and_the_token(stranger):
    document = stranger.get("/openapi.json").json()

    submit = document["paths"]["/api/jobs"]["post"]
    options = submit["requestBody"]["content"]["application/json"]["schema"]["properties"]
    assert {"items", "yes", "dry_run", "strategy", "max_cost"} <= options.keys()
    assert "config" not in options
    paths = document["paths"].items()
    assert [p for p, ways in paths for way in ways.values() if "security" not in way] == ["/health"]
    for reference in json.dumps(document).split('"$ref": "')[1:]:
        name = reference.partition('"')[0].removeprefix("#/components/schemas/")
        assert name in document["components"]["schemas"]


@pytest.mark.skipif(not shutil.which("curl"), reason="The examples need curl.")
def test_the_manuals_examples_run(site, token, client, manual, pytestconfig, tmp_path):
    (tmp_path / "examples").symlink_to(pytestconfig.rootpath / "examples")
    script = "".join(manual("sh")).replace("http://127.0.0.1:8000", site)
    variables = os.environ | {"TIEBREAK_API_TOKEN": token, "no_proxy": "127.0.0.1"}

    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=variables, check=True, timeout=90)

    assert ",human,391," in (tmp_path / "verdicts.csv").read_text()


def test_options_in_the_url_are_refused_rather_than_ignored(api, provider):
    refused = api.post("/api/jobs?dry_run=true", json={"items": ["What is 2 + 2?"]})

    assert (refused.status_code, provider.ledger) == (400, [])
