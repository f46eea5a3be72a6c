"""Telling the operator's webhook that a job finished or paused, signed as Standard Webhooks."""

import base64
from datetime import UTC, datetime

import httpx2
import orjson
import structlog
from standardwebhooks import Webhook

from tiebreak.models import events, summaries
from tiebreak.models.database import Database
from tiebreak.models.events import Event
from tiebreak.models.summaries import Summary
from tiebreak.review.errors import InputError
from tiebreak.settings import Environment

log = structlog.get_logger()

RETRY_SECONDS = (5, 30, 120, 600, 3_600, 14_400, 43_200)
_TIMEOUT_SECONDS = 10
_LEASE_SECONDS = 60
_EVENTS_A_TURN = 20
_SHORTEST_KEY = 24
# Neither the name nor the reason, which can hold the user's words or a provider's.
_REPORTED = (
    *("id", "mode", "strategy", "total", "decided", "needs_review", "failed", "remaining"),
    *("passed", "not_passed", "calls", "input_tokens", "output_tokens", "cost_usd", "max_cost"),
)


def check_settings(environment: Environment) -> None:
    if environment.webhook_url:
        _address(environment.webhook_url)
        _signer(environment.webhook_secret)


def deliver_due(database: Database, environment: Environment) -> None:
    """Any number of dispatchers may call this at once. It ends at the first failed delivery."""
    if not environment.webhook_url:
        events.remove_all(database)
        return
    address, signer = _address(environment.webhook_url), _signer(environment.webhook_secret)
    for _ in range(_EVENTS_A_TURN):
        if not (event := events.claim(database, _LEASE_SECONDS)):
            return
        job = summaries.summary(database, event.job)
        if job and (failure := _post(address, signer, event, job)):
            _try_later(database, event, failure)
            return
        events.remove(database, event)


def _post(address: httpx2.URL, signer: Webhook, event: Event, job: Summary) -> str | None:
    """Why it failed, if it did, without the URL, which may hold a secret."""
    known = job.to_json()
    data = {name: known[name] for name in _REPORTED} | {"state": event.state}
    body = orjson.dumps({"type": f"job.{event.state}", "timestamp": event.created_at, "data": data})
    message, now = f"msg_{event.id.hex}", datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": message,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(message, now, body),
    }
    try:
        # As a stream, so that the reply's body is never read.
        with httpx2.stream(
            "POST",
            address,
            content=body,
            headers=headers,
            timeout=_TIMEOUT_SECONDS,
            follow_redirects=False,
        ) as response:
            return None if response.is_success else f"HTTP {response.status_code}"
    except httpx2.HTTPError as error:
        return type(error).__name__


def _try_later(database: Database, event: Event, failure: str) -> None:
    if event.tries > len(RETRY_SECONDS):
        log.error("gave up on the webhook", job=event.job, cause=failure, tries=event.tries)
        events.remove(database, event)
    else:
        log.warning("the webhook failed", job=event.job, cause=failure, tries=event.tries)
        events.postpone(database, event, RETRY_SECONDS[event.tries - 1])


def _address(url: str) -> httpx2.URL:
    try:
        address = httpx2.URL(url)
    except httpx2.InvalidURL:
        address = httpx2.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise InputError("TIEBREAK_WEBHOOK_URL should look like https://HOST/PATH")
    return address


def _signer(secret: str | None) -> Webhook:
    encoded = (secret or "").removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < _SHORTEST_KEY:
        raise InputError(
            f"TIEBREAK_WEBHOOK_URL needs a TIEBREAK_WEBHOOK_SECRET of at least {_SHORTEST_KEY} "
            'bytes in base64. Make one with: echo "whsec_$(openssl rand -base64 32)"'
        )
    return Webhook(key)
