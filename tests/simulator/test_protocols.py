"""The simulator as the SDKs' ordinary, typed calls meet it."""

import time

import anthropic
import openai
import pytest

from tiebreak.simulator import Action, Simulator

HELLO = [{"role": "user", "content": "Hello"}]
CALL = {"model": "claude-sonnet-5-6", "max_tokens": 2000, "messages": HELLO}
CACHED = [{"type": "text", "text": "Rule. " * 1000, "cache_control": {"type": "ephemeral"}}]


@pytest.fixture
def sim():
    with Simulator() as simulator:
        yield simulator


def client(sdk, url, key):
    http = anthropic.DefaultHttpxClient(trust_env=False, verify=False)
    return sdk(base_url=url, api_key=key, max_retries=0, http_client=http)


@pytest.fixture
def claude(sim):
    with client(anthropic.Anthropic, sim.url, sim.api_key) as claude:
        yield claude


@pytest.fixture
def chat(sim):
    with client(openai.OpenAI, f"{sim.url}/v1", sim.api_key) as sdk:
        yield sdk.chat.completions.create


def shaped(member, **changes):
    schema = {"type": "object", "properties": {"x": member}, "additionalProperties": False}
    return {"output_config": {"format": {"type": "json_schema", "schema": schema | changes}}}


def test_a_plain_request_gets_a_valid_message_streamed_or_not(claude):
    message = claude.messages.create(**CALL)
    anthropic.types.Message.model_validate(message.to_dict())
    with claude.messages.stream(**CALL) as stream:
        streamed = stream.get_final_message()
    for reply in (message, streamed):
        thinking, text = reply.content
        assert (thinking.thinking, reply.stop_reason) == ("", "end_turn")
        assert "Simulated" in text.text
        assert 0 < reply.usage.output_tokens_details.thinking_tokens < reply.usage.output_tokens


def test_a_plain_chat_request_gets_a_valid_completion(chat):
    completion = chat(model="gpt-6-luna", messages=HELLO)
    openai.types.chat.ChatCompletion.model_validate(completion.to_dict())
    assert "Simulated" in completion.choices[0].message.content


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"temperature": 1}, "temperature"),
        ({"top_k": 5}, "top_k"),
        ({"max_tokens": 200_000}, "max_tokens"),
        ({"messages": None}, "missing or of the wrong type"),
        ({"messages": [*HELLO, {"role": "assistant", "content": "{"}]}, "prefill"),
        ({"thinking": {"type": "disabled"}}, "does not support"),
        ({"thinking": {"type": "adaptive", "budget_tokens": 1024}}, "budget_tokens"),
        ({"model": "claude-haiku-4-5", "output_config": {"effort": "low"}}, "effort"),
        (
            {"model": "claude-haiku-4-5", "thinking": {"type": "enabled", "budget_tokens": 2000}},
            "below max_tokens",
        ),
        (
            {
                "model": "claude-haiku-5-5",
                "thinking": {"type": "disabled"},
                "output_config": {"effort": "max"},
            },
            "high or lower",
        ),
        ({"model": "claude-haiku-4-5", "system": "word " * 200_000}, "prompt is too long"),
        (shaped({"type": "number", "minimum": 0}), "minimum"),
        (shaped({"type": "array", "minItems": 2}), "minItems"),
        (shaped({"type": "object"}), "additionalProperties"),
        (shaped({"$ref": "#"}), "recursive"),
        (shaped({}, properties={f"p{n}": {"type": "string"} for n in range(25)}), "required"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_messages_rejects_what_the_real_api_rejects(change, reason, sim, claude):
    with pytest.raises(anthropic.BadRequestError, match=reason):
        claude.messages.create(**CALL, extra_body=change)
    assert [(entry.status, entry.billed) for entry in sim.ledger] == [(400, False)]


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"model": "gpt-5"}, openai.NotFoundError),
        ({"max_tokens": 10}, openai.BadRequestError),
        ({"temperature": 0}, openai.BadRequestError),
        ({"thinking": {}}, openai.BadRequestError),
        (
            {
                "response_format": {
                    "type": "json_schema",
                    "json_schema": {"name": "r", "strict": True, "schema": {"type": "object"}},
                }
            },
            openai.BadRequestError,
        ),
    ],
)
def test_chat_rejects_what_the_real_api_rejects(change, error, chat):
    with pytest.raises(error):
        chat(model="gpt-6-luna", messages=HELLO, extra_body=change)


def test_a_wrong_key_or_model_is_refused(claude):
    with pytest.raises(anthropic.AuthenticationError):
        claude.with_options(api_key="wrong").messages.create(**CALL)
    with pytest.raises(anthropic.NotFoundError):
        claude.models.retrieve("claude-nonesuch")


def test_the_cache_needs_a_long_prefix_the_same_settings_and_a_reply_that_has_begun(sim, claude):
    def classes(**changes):
        usage = claude.messages.create(**CALL | {"system": CACHED} | changes).usage
        return bool(usage.cache_creation_input_tokens), bool(usage.cache_read_input_tokens)

    sim.latency = 600
    with pytest.raises(anthropic.APITimeoutError):
        classes(timeout=0.05)
    sim.latency = 0
    assert [classes(), classes()] == [(True, False), (False, True)]
    assert classes(output_config={"effort": "low"}) == (True, False)
    assert classes(model="claude-haiku-4-5") == (False, False)
    assert sim.ledger[0].billed, "a client that hung up still pays"


@pytest.mark.parametrize("meter", ["requests", "input_tokens", "output_tokens"])
def test_each_limit_throttles_its_own_model_until_it_is_raised(meter, sim, claude):
    setattr(sim, f"{meter}_per_minute", 1)
    claude.messages.create(**CALL)
    with pytest.raises(anthropic.RateLimitError, match=meter) as raised:
        claude.messages.create(**CALL)
    assert int(raised.value.response.headers["retry-after"]) > 50
    claude.messages.create(**CALL | {"model": "claude-opus-5-6"})
    setattr(sim, f"{meter}_per_minute", 10**12)
    claude.messages.create(**CALL)
    assert (sim.totals()["throttled"], sim.totals()["billed"]) == (1, 3)


def test_buckets_may_start_empty_or_hold_less_than_a_minute(sim, claude):
    sim.requests_per_minute, sim.burst_seconds = 2, 30
    claude.messages.create(**CALL)
    sim.start_empty = True
    for model in ("claude-sonnet-5-6", "claude-opus-5-6"):
        with pytest.raises(anthropic.RateLimitError):
            claude.messages.create(**CALL | {"model": model})


def test_errors_at_the_error_rate_are_not_billed(sim, claude):
    sim.error_rate = 1
    with pytest.raises(anthropic.InternalServerError):
        claude.messages.create(**CALL)
    assert sim.totals()["input_tokens"] == 0


def test_a_batch_shows_bad_params_only_in_its_results(claude):
    requests = [
        {"custom_id": "good", "params": CALL},
        {"custom_id": "bad", "params": CALL | {"stream": True}},
    ]
    for invalid in (requests * 2, [{"custom_id": "a:b", "params": CALL}]):
        with pytest.raises(anthropic.BadRequestError, match="custom_id"):
            claude.messages.batches.create(requests=invalid)
    batch = claude.messages.batches.create(requests=requests)
    assert batch.request_counts.processing == 2
    while claude.messages.batches.retrieve(batch.id).processing_status != "ended":
        time.sleep(0.005)
    results = {r.custom_id: r.result.type for r in claude.messages.batches.results(batch.id)}
    assert results == {"good": "succeeded", "bad": "errored"}


def test_a_script_that_raises_fails_the_test_that_wrote_it():
    with (
        pytest.raises(ZeroDivisionError),
        Simulator(script=lambda _: Action(delay=1 / 0)) as sim,
        client(anthropic.Anthropic, sim.url, sim.api_key) as claude,
        pytest.raises(anthropic.InternalServerError),
    ):
        claude.messages.create(**CALL)
