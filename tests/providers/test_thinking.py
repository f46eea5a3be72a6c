import pytest

from tiebreak.review.calls import FailureKind

ADAPTIVE = {"type": "adaptive", "display": "summarized"}
BUDGET = {"type": "enabled", "budget_tokens": 5000, "display": "summarized"}


@pytest.mark.parametrize(
    ("model", "asked", "thinking", "effort"),
    [
        ("claude-sonnet-5-6", {}, ADAPTIVE, None),
        ("claude-sonnet-5-6", {"effort": "xhigh"}, ADAPTIVE, "xhigh"),
        ("claude-sonnet-5-6", {"effort": "minimal"}, ADAPTIVE, "low"),
        ("claude-sonnet-5-6", {"effort": "none"}, ADAPTIVE, "low"),
        ("claude-sonnet-5-5", {"effort": "none"}, {"type": "between_tools"}, None),
        ("claude-haiku-5-5", {"effort": "none"}, {"type": "disabled"}, None),
        ("claude-sonnet-4-6", {}, ADAPTIVE, None),
        ("claude-sonnet-4-6", {"thinking_budget": 5000}, BUDGET, None),
        ("claude-haiku-4-5", {}, None, None),
        ("claude-haiku-4-5", {"thinking_budget": 5000}, BUDGET, None),
        ("claude-haiku-4-5", {"effort": "none"}, {"type": "disabled"}, None),
    ],
)
def test_thinking_suits_the_model(model, asked, thinking, effort, sim, gateway, ask):
    assert gateway.call(ask(model=model, **asked)).failure is None
    body = sim.ledger[0].body
    assert (body.get("thinking"), body["output_config"].get("effort")) == (thinking, effort)


@pytest.mark.parametrize(
    ("model", "asked", "advice"),
    [
        ("claude-sonnet-5-6", {"thinking_budget": 5000}, "Use --effort"),
        ("openai:gpt-6.2-sol", {"thinking_budget": 5000}, "Use --effort"),
        ("claude-sonnet-4-6", {"effort": "xhigh"}, "low, medium, high, max"),
        ("claude-haiku-4-5", {"effort": "low"}, "takes no --effort"),
        ("claude-haiku-4-5", {"thinking_budget": 70_000, "max_tokens": 74_000}, "below 64,000"),
    ],
)
def test_what_a_model_cannot_do_is_refused_unsent(model, asked, advice, sim, gateway, ask):
    failure = gateway.call(ask(model=model, **asked)).failure
    assert failure.kind is FailureKind.BAD_MODEL
    assert advice in failure.message
    assert sim.ledger == []


@pytest.mark.parametrize("model", ["claude-nonesuch", "openai:nonesuch", "../../totals"])
def test_an_unknown_model_is_a_bad_model(model, gateway, ask):
    assert gateway.call(ask(model=model)).failure.kind is FailureKind.BAD_MODEL


def test_max_tokens_is_held_to_the_models_limit(sim, gateway, ask):
    assert gateway.call(ask(model="claude-haiku-4-5", max_tokens=100_000)).failure is None
    assert sim.ledger[0].body["max_tokens"] == 64_000


def test_a_server_without_the_models_api_is_sent_what_was_asked(sim, gateway, ask):
    sim.models_api = False
    for asked in ({}, {"effort": "high"}, {"thinking_budget": 5000}):
        assert gateway.call(ask(model="claude-sonnet-4-6", **asked)).failure is None
    assert [entry.body.get("thinking") for entry in sim.ledger] == [None, ADAPTIVE, BUDGET]
    assert sim.totals()["model_lookups"] == 1


def test_effort_reaches_chat_models_as_it_is(sim, gateway, ask):
    assert gateway.call(ask(model="openai:gpt-6-luna", effort="none")).usage.thinking_tokens == 0
    assert sim.ledger[0].body["reasoning_effort"] == "none"
