import subprocess
import sys
import time
from datetime import UTC, datetime
from decimal import Decimal

import genai_prices
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tiebreak.providers.prices import ceiling, cost, estimate_input_tokens
from tiebreak.review.calls import Usage
from tiebreak.review.settings import Price
from tiebreak.simulator import Action

LISTED = {
    "claude-sonnet-5-6": "anthropic",
    "claude-haiku-5-5": "anthropic",
    "claude-sonnet-4-6": "anthropic",
    "openai:gpt-6.2-sol": "openai",
    "openai:gpt-4o": "openai",
    "gemini:gemini-3.8-flash": "google",
    "gemini:gemini-2.5-pro": "google",
}
counts = st.integers(0, 300_000)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.sampled_from(list(LISTED)), st.builds(Usage, *[counts] * 5), st.booleans())
@example("claude-haiku-5-5", Usage(100_000, 0, 0, 10), False)
@example("claude-haiku-5-5", Usage(100_000, 1, 0, 10), False)
def test_cost_equals_the_catalogues_own_sum(model, usage, batch):
    expected = genai_prices.calc_price(
        genai_prices.Usage(
            input_tokens=usage.total_input,
            cache_read_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            output_tokens=usage.total_output,
        ),
        model.rpartition(":")[2],
        provider_id=LISTED[model],
        price_context={"processing": "batch"} if batch else None,
    )
    assert cost(model, usage, batch=batch) == expected.total_price


def test_a_price_change_takes_effect_on_its_date_and_the_ceiling_sees_it_coming(monkeypatch, ask):
    model, costs, ceilings = "gemini:gemini-3.8-flash", [], []
    for day in ("2026-12-30", "2026-12-31", "2027-01-01"):
        now = datetime.fromisoformat(day).replace(hour=23, tzinfo=UTC).timestamp()
        monkeypatch.setattr(time, "time", lambda now=now: now)
        costs.append(cost(model, Usage(input_tokens=1_000_000)))
        ceilings.append(ceiling(ask(model=model)))
    assert costs == [Decimal("0.75"), Decimal("0.75"), Decimal("1.5")]
    assert 2 * ceilings[0] == ceilings[1] == ceilings[2]


@pytest.mark.parametrize(
    "model", ["claude-nonesuch", "openai:nonesuch", "local:gpt-6.2-sol", "gemini:gemma-3"]
)
def test_an_unknown_price_is_none(model, ask):
    assert cost(model, Usage()) is None
    assert ceiling(ask(model=model)) is None


@pytest.mark.parametrize("model", ["claude-sonnet-5-6", "local:smol"])
def test_the_users_price_wins(model):
    prices = {model: Price(input=Decimal(1), output=Decimal(3))}
    usage = Usage(100, 200, 700, 600, 400)
    assert cost(model, usage, prices=prices) == Decimal("0.004")
    assert cost(model, usage, prices=prices, batch=True) == Decimal("0.002")


@pytest.mark.parametrize("model", ["claude-haiku-5-5", "openai:gpt-6.2-sol"])
@pytest.mark.parametrize("size", [1, 3_000, 120_000])
def test_the_ceiling_holds_when_every_byte_is_a_token_written_to_the_cache(model, size, ask):
    request = ask(model=model, user="語" * size)
    prompt = len((request.system + request.user + str(request.schema)).encode())
    worst = Usage(cache_write_tokens=prompt, thinking_tokens=request.max_tokens)
    assert cost(model, worst) <= ceiling(request) < cost(model, worst) * Decimal("1.05")


def test_the_ceiling_covers_what_the_simulator_bills(sim, gateway, ask):
    replay = {"sample": {"answer": "1", "output_tokens": 90_000, "input_tokens": 50_000}}
    sim.script = lambda asked: None if asked.simulation else Action(output_tokens=10**9)
    for request in (ask(system="x" * 9_000, cache_system=True), ask(simulation=replay)):
        assert cost(request.model, gateway.call(request).usage) <= ceiling(request)


def test_the_estimate_counts_bytes_so_other_scripts_weigh_more(ask):
    assert 2_500 < estimate_input_tokens(ask(user="word " * 2_000)) < 4_000
    assert estimate_input_tokens(ask(user="語" * 10_000)) > 8_000


def test_importing_the_package_loads_no_sdk_and_no_catalogue():
    code = (
        "import sys, tiebreak.providers.prices, tiebreak.providers.gateway, "
        "tiebreak.providers.batches; "
        "print({'anthropic', 'openai', 'genai_prices'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
