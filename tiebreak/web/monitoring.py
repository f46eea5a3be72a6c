"""The health check, and metrics for Prometheus."""

from collections.abc import Iterator
from typing import get_args

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tiebreak.models import metrics
from tiebreak.models.database import Database
from tiebreak.models.summaries import JobState
from tiebreak.review.errors import ServiceError
from tiebreak.web.parameters import TheClient
from tiebreak.web.schemas import api_router

router = APIRouter()
_with_token = api_router(prefix="")

# What is counted, and its metric's name, meaning, label and label values.
_COUNTS = {
    "jobs": ("jobs", "Stored jobs.", "state", get_args(JobState)),
    "items": ("items_remaining", "Items not yet judged.", "job_state", ("running", "paused")),
    "calls": ("queue_depth", "Unfinished calls.", "state", ("queued", "waiting", "running")),
    "processes": ("processes", "Live processes.", "kind", ("worker", "dispatcher")),
}


@router.get("/health", responses={503: {"description": "Postgres cannot be used."}})
def health(client: TheClient) -> Response:
    """Whether the server can reach its database. It needs no token, so it gives no details."""
    try:
        client.services.database().check_schema()
    except ServiceError:
        return JSONResponse({"status": "unavailable"}, 503)
    return JSONResponse({"status": "ok"})


@_with_token.get("/metrics", response_class=PlainTextResponse)
def prometheus_metrics(client: TheClient) -> Response:
    """Queue depth, tokens and spend, in Prometheus's text format."""
    text = generate_latest(_Gauges(client.services.database()))
    return Response(text, media_type=CONTENT_TYPE_LATEST)


router.include_router(_with_token)


class _Gauges(Collector):
    """None is a counter, since deleting a job lowers the totals."""

    def __init__(self, database: Database) -> None:
        self._counts = metrics.counts(database)
        self._usage = metrics.usage(database)

    def collect(self) -> Iterator[Metric]:
        for kind, (name, meaning, label, values) in _COUNTS.items():
            gauge = GaugeMetricFamily(f"tiebreak_{name}", meaning, labels=[label])
            for value in values:
                gauge.add_metric([value], self._counts.get((kind, value), 0))
            yield gauge
        # Names of their own, so that no sum over labels adds made-up dollars to real ones.
        yield from self._usage_of("tiebreak", "live jobs", live=True)
        yield from self._usage_of("tiebreak_simulated", "simulated and replayed jobs", live=False)

    def _usage_of(self, prefix: str, jobs: str, *, live: bool) -> list[Metric]:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"{prefix}_{name}", meaning, labels=["model", *labels])

        calls = gauge("calls", f"Calls of {jobs}.")
        unpriced = gauge("unpriced_calls", f"Calls of {jobs} whose price is unknown.")
        tokens = gauge("tokens", f"Tokens of {jobs}.", "direction")
        spend = gauge("spend_usd", f"The cost of {jobs}.")
        for usage in self._usage:
            if usage.live == live:
                calls.add_metric([usage.model], usage.calls)
                unpriced.add_metric([usage.model], usage.unpriced)
                tokens.add_metric([usage.model, "input"], usage.input_tokens)
                tokens.add_metric([usage.model, "output"], usage.output_tokens)
                spend.add_metric([usage.model], float(usage.cost_usd))
        return [calls, unpriced, tokens, spend]
