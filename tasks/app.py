"""Celery, set up so that Redis only delivers. Postgres decides what is owed and what is done."""

import ssl

import orjson
from celery import Celery
from kombu.serialization import register

QUEUE = "tiebreak"
_BACKEND = "tiebreak.tasks.backend:ChordBackend"
# Above the longest call, so that a chord outlives its slowest member.
_CHORD_SECONDS = 3 * 3600


def create_app(redis_url: str) -> Celery:
    register("orjson", orjson.dumps, orjson.loads, "application/x-orjson", "binary")
    app = Celery("tiebreak", set_as_current=True, fixups=[])
    app.set_default()
    app.conf.update(
        # Celery has its own two spellings of a socket URL.
        broker_url=redis_url.replace("unix://", "redis+socket://", 1),
        result_backend=f"{_BACKEND}+{redis_url.replace('unix://', 'socket://', 1)}",
        task_default_queue=QUEUE,
        task_serializer="orjson",
        event_serializer="orjson",
        accept_content=["orjson", "json"],
        # With late acks, a Redis restart runs tasks twice or stalls the worker.
        task_acks_late=False,
        task_ignore_result=True,
        result_expires=_CHORD_SECONDS,
        result_backend_thread_safe=True,
        redis_socket_timeout=10,
        redis_socket_connect_timeout=2,
        broker_transport_options={
            "socket_timeout": 10,
            "socket_connect_timeout": 2,
            "priority_steps": [0],
        },
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        # Recovery sends a lost message again, so no publisher waits for Redis.
        task_publish_retry=False,
        worker_disable_rate_limits=True,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
    if redis_url.startswith("rediss://") and "ssl_cert_reqs" not in redis_url:
        # Kombu would otherwise accept any certificate.
        verified = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
        app.conf.update(broker_use_ssl=verified, redis_backend_use_ssl=verified)
    return app
