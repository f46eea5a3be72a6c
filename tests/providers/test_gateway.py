import json
import pickle
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tiebreak.review.calls import Allowance, Usage
from tiebreak.review.calls import FailureKind as Kind
from tiebreak.settings import Credentials
from tiebreak.simulator import Action

CLAUDE, OPENAI = "claude-sonnet-5-6", "openai:gpt-6.2-sol"
GEMINI, LOCAL = "gemini:gemini-3.8-flash", "local:smol"
STREAMED = {"max_tokens": 32_000}
both_protocols = pytest.mark.parametrize("model", [CLAUDE, OPENAI])
every_way = pytest.mark.parametrize(
    "way", [{}, STREAMED, {"model": OPENAI}, {"model": GEMINI}, {"model": LOCAL}], ids=str
)


def always(sim, **action):
    sim.script = lambda _: Action(**action)


@every_way
def test_a_reply_comes_with_exactly_the_tokens_that_were_billed(way, sim, gateway, ask):
    reply = {"answer": "42 \u2028 語 " * 30}
    always(sim, reply=reply)
    response = gateway.call(ask(**way))
    (entry,) = sim.ledger
    assert response.failure is None
    assert json.loads(response.text) == reply
    assert response.usage == entry.usage
    assert response.request_id == "req_simulated_1"
    assert entry.schema == ask().schema
    assert entry.body.get("stream", False) == (way is STREAMED)


@pytest.mark.parametrize("way", [{}, STREAMED], ids=str)
def test_summarized_thinking_is_kept_apart_from_the_text(way, sim, gateway, ask):
    always(sim, reply="{}", thinking="Six sevens. " * 20)
    response = gateway.call(ask(**way))
    assert (response.text, response.thinking) == ("{}", "Six sevens. " * 20)


@both_protocols
def test_a_long_system_prompt_is_written_to_the_cache_and_then_read(model, gateway, ask):
    request = ask(model=model, system="Rule. " * 2_000, cache_system=True)
    first, second = gateway.call(request).usage, gateway.call(request).usage
    assert first.cache_write_tokens == second.cache_read_tokens > 2_000
    assert first.cache_read_tokens == second.cache_write_tokens == 0
    assert first.total_input == second.total_input


@every_way
def test_a_cut_off_reply_keeps_its_text_and_usage(way, sim, gateway, ask):
    always(sim, output_tokens=10**6)
    request = ask(**way)
    response = gateway.call(request)
    assert response.failure.kind is Kind.CUT_OFF
    assert response.text and response.stop_reason and response.request_id
    assert response.usage.total_output == request.max_tokens


@pytest.mark.parametrize("way", [{}, STREAMED], ids=str)
@pytest.mark.parametrize(
    ("action", "kind", "billed"),
    [
        ({"refusal": "cyber"}, Kind.REFUSED, False),
        ({"stop_reason": "refusal"}, Kind.REFUSED, False),
        ({"refusal": "cyber", "reply": '{"ans'}, Kind.REFUSED, True),
        ({"refusal": "bio"}, Kind.REFUSED, True),
        ({"refusal": "reasoning_extraction"}, Kind.REASONING_REFUSED, True),
        ({"stop_reason": "schema_enforcement_failed"}, Kind.INVALID, True),
        ({"stop_reason": "not_invented_yet"}, Kind.INVALID, True),
        ({"stop_reason": "model_context_window_exceeded"}, Kind.TOO_LARGE, True),
    ],
)
def test_only_end_turn_is_a_reply(way, action, kind, billed, sim, gateway, ask):
    always(sim, **action)
    response = gateway.call(ask(**way))
    assert (response.failure.kind, response.billed) == (kind, billed)
    assert sim.ledger[0].billed == billed
    assert response.usage.input_tokens > 0


@pytest.mark.parametrize("action", [{"refusal": "cyber"}, {"stop_reason": "content_filter"}])
def test_a_chat_refusal_is_billed(action, sim, gateway, ask):
    always(sim, **action)
    response = gateway.call(ask(model=OPENAI))
    assert (response.failure.kind, response.billed) == (Kind.REFUSED, True)


@both_protocols
@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ({"status": 400}, Kind.REJECTED),
        ({"status": 400, "message": "Your credit balance is too low"}, Kind.NO_CREDIT),
        ({"status": 400, "message": "You have reached your specified limits"}, Kind.NO_CREDIT),
        ({"status": 400, "message": "prompt is too long: 9 > 8"}, Kind.TOO_LARGE),
        ({"status": 400, "message": "maximum context length is 8; max_tokens"}, Kind.TOO_LARGE),
        ({"status": 400, "error_type": "exceed_context_size_error"}, Kind.TOO_LARGE),
        ({"status": 400, "message": "Unsupported value: 'reasoning_effort'"}, Kind.BAD_MODEL),
        ({"status": 400, "message": "requires 30-day data retention"}, Kind.BAD_MODEL),
        ({"status": 400, "error_code": "invalid_prompt"}, Kind.REFUSED),
        ({"status": 400, "message": "Output blocked by content filtering policy"}, Kind.REFUSED),
        ({"status": 401}, Kind.BAD_KEY),
        ({"status": 402}, Kind.NO_CREDIT),
        ({"status": 403}, Kind.BAD_KEY),
        ({"status": 404}, Kind.BAD_MODEL),
        ({"status": 307}, Kind.BAD_MODEL),
        ({"status": 413}, Kind.TOO_LARGE),
        ({"status": 429}, Kind.THROTTLED),
        ({"status": 429, "error_code": "schema_compilation_rate_limit_exceeded"}, Kind.THROTTLED),
        ({"status": 429, "error_code": "enforced_spend_limit_reached"}, Kind.NO_CREDIT),
        ({"status": 429, "error_code": "contract_spend_limit_reached"}, Kind.NO_CREDIT),
        ({"status": 429, "error_type": "insufficient_quota"}, Kind.NO_CREDIT),
        ({"status": 429, "error_code": "organization_usage_limit_exceeded"}, Kind.NO_CREDIT),
        ({"status": 429, "message": "Request too large for gpt on TPM"}, Kind.TOO_LARGE),
        ({"status": 500}, Kind.UNAVAILABLE),
        ({"status": 529}, Kind.UNAVAILABLE),
        ({"status": 502, "http_body": b"<h1>Bad gateway</h1>"}, Kind.UNAVAILABLE),
        ({"status": 400, "http_body": b'[{"error":{"message":"API key bad"}}]'}, Kind.BAD_KEY),
        ({"http_body": b'{"error":{"type":"overloaded_error"}}'}, Kind.UNAVAILABLE),
        ({"http_body": b"<html>Sign in</html>"}, Kind.BROKEN),
        ({"http_body": b"{}"}, Kind.BROKEN),
        ({"http_body": b"[]"}, Kind.BROKEN),
        ({"http_body": b""}, Kind.BROKEN),
        ({"drop": True}, Kind.BROKEN),
    ],
    ids=str,
)
def test_each_error_has_its_kind_after_one_attempt(model, error, kind, sim, gateway, ask):
    always(sim, **error)
    response = gateway.call(ask(model=model))
    assert (response.failure.kind, response.usage, len(sim.ledger)) == (kind, None, 1)


@pytest.mark.parametrize(
    "fault", [{"drop": True}, {"stream_fault": "error"}, {"stream_fault": "ends_early"}], ids=str
)
def test_an_unfinished_stream_keeps_its_text_and_reports_no_stale_count(fault, sim, gateway, ask):
    always(sim, reply="word " * 500, **fault)
    response = gateway.call(ask(**STREAMED))
    assert (response.failure.kind, response.usage) == (Kind.BROKEN, None)
    assert response.text.startswith("word ")
    assert response.request_id


@both_protocols
def test_silence_is_a_timeout_and_the_next_call_works(model, sim, gateway, ask):
    gateway.call(ask(model=model))
    always(sim, hang=True)
    assert gateway.call(ask(model=model, timeout=0.05)).failure.kind is Kind.TIMEOUT
    sim.script = None
    assert gateway.call(ask(model=model)).failure is None


@both_protocols
def test_a_call_that_was_never_sent_cannot_have_been_billed(model, connect, ask):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        nowhere = Credentials("dummy-key", f"http://127.0.0.1:{unheard.getsockname()[1]}")
        response = connect({"anthropic": nowhere, "openai": nowhere}).call(ask(model=model))
    assert response.failure.kind is Kind.UNAVAILABLE
    assert "127.0.0.1" in response.failure.message


@both_protocols
def test_limits_are_read_from_successes_and_from_429s(model, sim, gateway, ask):
    sim.requests_per_minute, sim.input_tokens_per_minute = 1, 6_000
    sim.output_tokens_per_minute = 6_000
    allowed, throttled = gateway.call(ask(model=model)), gateway.call(ask(model=model))
    assert throttled.failure.kind is Kind.THROTTLED
    assert 50 < throttled.failure.retry_after <= 60
    for response in (allowed, throttled):
        assert response.allowances["requests"] == Allowance(1, 0)
        assert response.allowances["output_tokens"].per_minute == 6_000
    assert 4_000 < allowed.allowances["input_tokens"].remaining < 6_000


def test_a_wait_given_only_in_words_is_read(sim, gateway, ask):
    always(sim, status=429, message="You exceeded your current quota. Please retry in 23.5s.")
    failure = gateway.call(ask(model=GEMINI)).failure
    assert (failure.kind, failure.retry_after) == (Kind.THROTTLED, 23.5)


def test_a_reply_without_a_count_has_unknown_usage_not_zero(sim, gateway, ask):
    choices = [{"message": {"content": "{}"}, "finish_reason": "stop"}]
    always(sim, http_body=json.dumps({"choices": choices}).encode())
    response = gateway.call(ask(model=LOCAL))
    assert (response.text, response.usage, response.failure) == ("{}", None, None)


def test_blocks_are_chosen_by_type(sim, gateway, ask):
    content = [
        {"type": "redacted_thinking", "data": "x"},
        {"type": "text", "text": "{"},
        {"type": "thinking", "thinking": ""},
        {"type": "text", "text": "}"},
    ]
    usage = {"input_tokens": 3, "output_tokens": 5, "cache_read_input_tokens": None}
    message = {"content": content, "stop_reason": "end_turn", "usage": usage}
    always(sim, http_body=json.dumps(message).encode())
    response = gateway.call(ask())
    assert (response.text, response.thinking, response.usage) == ("{}", "", Usage(3, 0, 0, 5))


@pytest.mark.parametrize(
    ("model", "credentials", "variable"),
    [
        (CLAUDE, {}, "ANTHROPIC_API_KEY"),
        (GEMINI, {}, "GEMINI_API_KEY"),
        (LOCAL, {}, "LOCAL_BASE_URL"),
        (LOCAL, {"local": Credentials(None, "localhost:8080")}, "LOCAL_BASE_URL"),
        (LOCAL, {"local": Credentials("secret\nkey", "http://127.0.0.1:1")}, "LOCAL_API_KEY"),
    ],
)
def test_unusable_credentials_name_their_variable(model, credentials, variable, connect, ask):
    failure = connect(credentials).call(ask(model=model)).failure
    assert failure.kind is Kind.BAD_KEY
    assert variable in failure.message
    assert "secret" not in failure.message


@both_protocols
def test_an_echoed_key_is_in_no_part_of_the_response(model, sim, gateway, ask):
    key, sim.api_key = sim.api_key, "another"
    response = gateway.call(ask(model=model))
    assert response.failure.kind is Kind.BAD_KEY
    assert "provided: [key]" in response.failure.message
    assert key.encode() not in pickle.dumps(response)


def test_a_half_masked_key_is_scrubbed_too(sim, gateway, ask):
    always(sim, status=401, message="Incorrect API key provided: simulato*********cret.")
    assert "provided: [key]." in gateway.call(ask(model=OPENAI)).failure.message


@pytest.mark.parametrize("model", [CLAUDE, OPENAI, GEMINI, LOCAL])
def test_stray_variables_reach_no_server(model, monkeypatch, sim, gateway, ask):
    for name in (
        *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ADMIN_KEY"),
        *("OPENAI_ORG_ID", "OPENAI_PROJECT_ID"),
    ):
        monkeypatch.setenv(name, "stray")
    for name in ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "x-token: stray\nauthorization: Bearer stray")
    for name in ("HTTP_PROXY", "ALL_PROXY", "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"):
        monkeypatch.setenv(name, "stray://127.0.0.1")
    assert gateway.call(ask(model=model)).failure is None
    assert "stray" not in str(sim.ledger[0].headers)


def test_a_local_server_without_a_key_is_not_sent_openais(monkeypatch, sim, connect, ask):
    monkeypatch.setenv("OPENAI_API_KEY", "stray")
    connect({"local": Credentials(None, sim.url)}).call(ask(model=LOCAL))
    assert sim.ledger[0].headers["authorization"] == "Bearer none"


def test_only_a_simulated_request_carries_a_simulation(sim, gateway, ask):
    gateway.call(ask())
    gateway.call(ask(simulation={"seed": "語\r\n"}))
    assert [entry.body.get("simulation") for entry in sim.ledger] == [None, {"seed": "語\r\n"}]


def test_threads_share_one_gateway_and_one_model_lookup(sim, gateway, ask):
    sim.script = lambda asked: Action(reply=asked.user, delay=0.01)
    users = [f"question {number}" for number in range(60)]
    with ThreadPoolExecutor(20) as pool:
        texts = list(pool.map(lambda user: gateway.call(ask(user=user)).text, users))
    assert texts == users
    assert sim.totals()["model_lookups"] == 1
