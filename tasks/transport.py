"""Kombu's Redis transport, less the bookkeeping that Postgres makes needless."""

from typing import Any

import orjson
from celery import Celery
from celery.worker.state import reserved_requests
from kombu.transport import TRANSPORT_ALIASES, redis

from tiebreak.tasks.app import QUEUE

_MOST_A_READ = 64


class Channel(redis.Channel):
    def basic_ack(self, delivery_tag: str, multiple: bool = False) -> None:
        """Delivery is the acknowledgement. Recovery replaces what a dead worker had taken."""

    def basic_reject(self, delivery_tag: str, requeue: bool = False) -> None:
        """There is nothing to put back."""

    def basic_consume(self, queue: str, no_ack: bool, *args: Any, **kwargs: Any) -> Any:
        return super().basic_consume(queue, True, *args, **kwargs)  # type: ignore[no-untyped-call]

    def _brpop_read(self, **options: Any) -> Any:
        """After each blocking read, take what else there is room for in one round trip."""
        delivered = super()._brpop_read(**options)  # type: ignore[no-untyped-call]
        pool_size = self.connection.client.transport_options["pool_size"]
        if (room := min(_MOST_A_READ, pool_size - len(reserved_requests))) > 0:
            for message in self.client.rpop(QUEUE, room) or ():
                self.connection._deliver(orjson.loads(message), QUEUE)
        return delivered


class Transport(redis.Transport):
    Channel = Channel


def use_lean_transport(app: Celery, pool_size: int) -> None:
    # The URL's scheme picks the transport, whatever the app's settings say.
    TRANSPORT_ALIASES.update(dict.fromkeys(("redis", "rediss"), f"{__name__}:Transport"))
    app.conf.broker_transport_options["pool_size"] = pool_size
