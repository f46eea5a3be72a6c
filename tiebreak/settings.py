"""The one place that reads the environment."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_data_path

from tiebreak.review.errors import InputError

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

    def server_urls(self) -> tuple[str, str]:
        """The database's and Redis's URLs, for a process that cannot do without them."""
        if not (self.database_url and self.redis_url):
            raise InputError(
                "Set TIEBREAK_DATABASE_URL and TIEBREAK_REDIS_URL to run this process yourself. "
                "On one machine, `tiebreak up` starts everything."
            )
        return self.database_url, self.redis_url


def provider_variables(provider: str) -> tuple[str, str]:
    return f"{provider.upper()}_API_KEY", f"{provider.upper()}_BASE_URL"


def required_variable(provider: str) -> str:
    """The variable without which a provider cannot be called."""
    key, url = provider_variables(provider)
    return url if provider == "local" else key


def read_environment(variables: Mapping[str, str] = os.environ) -> Environment:
    def read(name: str) -> str | None:
        return variables.get(name, "").strip() or None

    return Environment(
        home=Path(read("TIEBREAK_HOME") or user_data_path("tiebreak")).expanduser().absolute(),
        database_url=read("TIEBREAK_DATABASE_URL"),
        redis_url=read("TIEBREAK_REDIS_URL"),
        api_token=read("TIEBREAK_API_TOKEN"),
        webhook_url=read("TIEBREAK_WEBHOOK_URL"),
        webhook_secret=read("TIEBREAK_WEBHOOK_SECRET"),
        credentials={
            provider: Credentials(*map(read, provider_variables(provider)))
            for provider in PROVIDERS
            if read(required_variable(provider))
        },
        variables=dict(variables),
    )
