"""The one place that reads the environment."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_data_path

PROVIDERS = ("anthropic", "openai", "gemini", "local")


@dataclass(frozen=True)
class Credentials:
    """How to reach one provider. A `base_url` of None means the provider's own."""

    api_key: str | None = field(default=None, repr=False)
    base_url: str | None = None


@dataclass(frozen=True)
class Environment:
    home: Path
    database_url: str | None = field(repr=False)
    redis_url: str | None = field(repr=False)
    api_token: str | None = field(repr=False)
    webhook_url: str | None = field(repr=False)
    webhook_secret: str | None = field(repr=False)
    # Only the providers that can be called: those with a key, and a local server with a URL.
    credentials: dict[str, Credentials]
    # Everything as it was read, for the processes that the local stack starts.
    variables: dict[str, str] = field(repr=False)


def required_variable(provider: str) -> str:
    """The variable without which a provider cannot be called."""
    return "LOCAL_BASE_URL" if provider == "local" else f"{provider.upper()}_API_KEY"


def read_environment() -> Environment:
    def read(name: str) -> str | None:
        return os.environ.get(name, "").strip() or None

    return Environment(
        home=Path(read("TIEBREAK_HOME") or user_data_path("tiebreak")).expanduser().absolute(),
        database_url=read("TIEBREAK_DATABASE_URL"),
        redis_url=read("TIEBREAK_REDIS_URL"),
        api_token=read("TIEBREAK_API_TOKEN"),
        webhook_url=read("TIEBREAK_WEBHOOK_URL"),
        webhook_secret=read("TIEBREAK_WEBHOOK_SECRET"),
        credentials={
            provider: Credentials(
                read(f"{provider.upper()}_API_KEY"), read(f"{provider.upper()}_BASE_URL")
            )
            for provider in PROVIDERS
            if read(required_variable(provider))
        },
        variables=dict(os.environ),
    )
