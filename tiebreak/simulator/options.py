"""How a simulator behaves. Every option may be changed while it runs."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tiebreak.settings import Credentials
from tiebreak.simulator.exchange import Action, Asked

API_KEY = "simulator-key-0000-not-a-secret"


@dataclass(kw_only=True, eq=False)
class Options:
    api_key: str = field(default=API_KEY, repr=False)
    # Seconds before each reply, and before a batch ends.
    latency: float = 0.0
    batch_latency: float = 0.0
    # The share of requests that get a 500 or a 529.
    error_rate: float = 0.0

    # For each model. Chat Completions counts input and output together, against the input limit.
    requests_per_minute: int | None = None
    input_tokens_per_minute: int | None = None
    output_tokens_per_minute: int | None = None
    # How many seconds' worth of its limit a bucket holds.
    burst_seconds: float = 60.0
    start_empty: bool = False

    # Whether Chat Completions takes any model's name.
    any_model: bool = False
    models_api: bool = True
    keep_ledger: bool = True

    # Both run on the server's thread, so they must not block. `script` sees each valid request
    # that is within the limits; `batch_script` sees create, list, retrieve, cancel or results.
    script: Callable[[Asked], Action | None] | None = None
    batch_script: Callable[[str], Action | None] | None = None


def credentials_for(url: str, api_key: str) -> dict[str, Credentials]:
    paths = {"anthropic": "", "openai": "/v1", "gemini": "/gemini/v1", "local": "/local/v1"}
    return {provider: Credentials(api_key, url + path) for provider, path in paths.items()}
