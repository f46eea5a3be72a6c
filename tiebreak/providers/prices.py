"""What tokens cost, in US dollars. An unknown price is None, never zero."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from types import MappingProxyType
from typing import NamedTuple

import orjson

from tiebreak.review.calls import Request, Usage
from tiebreak.review.settings import Price, split_model

_NO_PRICES: Mapping[str, Price] = MappingProxyType({})
_CATALOGUE_NAMES = {"anthropic": "anthropic", "openai": "openai", "gemini": "google"}
_MILLION = 1_000_000
_DAY = 86_400
_BYTES_A_TOKEN = 3.5
# Room for what a provider adds to a prompt: turn markers, and its own words about the schema.
_MOST_ADDED_TOKENS = 1_000


class _Rates(NamedTuple):
    """Dollars a token, for a call with more than `above` input tokens."""

    above: int
    input: Decimal
    cache_read: Decimal
    cache_write: Decimal
    output: Decimal


def cost(
    model: str, usage: Usage, *, batch: bool = False, prices: Mapping[str, Price] = _NO_PRICES
) -> Decimal | None:
    total_input = usage.total_input
    for rates in _tiers(model, batch, prices.get(model), _today()):
        if total_input > rates.above:
            return (
                usage.input_tokens * rates.input
                + usage.cache_read_tokens * rates.cache_read
                + usage.cache_write_tokens * rates.cache_write
                + usage.total_output * rates.output
            )
    return None


def ceiling(
    request: Request, *, batch: bool = False, prices: Mapping[str, Price] = _NO_PRICES
) -> Decimal | None:
    """The most that one attempt can cost, since no token is shorter than a byte."""
    # A replay is billed its recorded counts, whatever the request says.
    sample = (request.simulation or {}).get("sample") or {}
    most_in = max(_prompt_bytes(request) + _MOST_ADDED_TOKENS, int(sample.get("input_tokens") or 0))
    most_out = max(request.max_tokens, int(sample.get("output_tokens") or 0))
    dearest = _dearest(request.model, batch, prices.get(request.model), _today())
    return max(
        (
            most_in * rates.input + most_out * rates.output
            for rates in dearest
            if most_in > rates.above
        ),
        default=None,
    )


def estimate_input_tokens(request: Request) -> int:
    return round(_prompt_bytes(request) / _BYTES_A_TOKEN)


def _prompt_bytes(request: Request) -> int:
    text = request.system + request.user
    return len(text.encode(errors="surrogatepass")) + len(orjson.dumps(request.schema))


def _today() -> int:
    return int(time.time()) // _DAY


@lru_cache(maxsize=1024)
def _dearest(model: str, batch: bool, own: Price | None, day: int) -> set[_Rates]:
    """Today's and tomorrow's rates, with all input priced as its dearest class."""
    return {
        rates._replace(input=max(rates.input, rates.cache_read, rates.cache_write))
        for billed_on in (day, day + 1)
        for rates in _tiers(model, batch, own, billed_on)
    }


@lru_cache(maxsize=1024)
def _tiers(model: str, batch: bool, own: Price | None, day: int) -> tuple[_Rates, ...]:
    """The model's rates on one day, highest tier first. Empty when it has no known price."""
    if own:
        tokens = 2 * _MILLION if batch else _MILLION
        rate = own.input / tokens
        return (_Rates(-1, rate, rate, rate, own.output / tokens),)
    provider, name = split_model(model)
    if provider not in _CATALOGUE_NAMES:
        return ()
    return _listed_tiers(_CATALOGUE_NAMES[provider], name, batch, day)


def _listed_tiers(provider: str, name: str, batch: bool, day: int) -> tuple[_Rates, ...]:
    import genai_prices
    from genai_prices.types import TieredPrices, calc_unit_price

    try:
        listed = genai_prices.calc_price(
            genai_prices.Usage(),
            name,
            provider_id=provider,
            genai_request_timestamp=datetime.fromtimestamp(day * _DAY, UTC),
            price_context={"processing": "batch"} if batch else None,
        ).model_price
    except LookupError:
        return ()
    if listed.input_mtok is None or listed.output_mtok is None:
        return ()
    inputs = (listed.input_mtok, listed.cache_read_mtok, listed.cache_write_mtok)
    units = [listed.input_mtok if unit is None else unit for unit in (*inputs, listed.output_mtok)]
    starts = {tier.start for unit in units if isinstance(unit, TieredPrices) for tier in unit.tiers}
    return tuple(
        _Rates(above, *(calc_unit_price(unit, 1, above + 1, _MILLION) for unit in units))
        for above in sorted({-1, *starts}, reverse=True)
    )
