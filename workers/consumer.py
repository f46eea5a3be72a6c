"""A Celery worker on gevent, wired to the engine."""

import gc
import os
import socket
import warnings
from importlib import import_module

import structlog
from celery import signals
from celery.exceptions import SecurityWarning

from tiebreak.engine.calling import Caller
from tiebreak.engine.comparing import Comparer
from tiebreak.engine.heartbeat import Heartbeat
from tiebreak.engine.limiter import Limiter
from tiebreak.engine.routes import Routes
from tiebreak.models.liveness import Process
from tiebreak.providers.gateway import Gateway
from tiebreak.tasks.agents import register_tasks
from tiebreak.tasks.app import create_app
from tiebreak.tasks.events import GatheringDispatcher
from tiebreak.tasks.transport import use_lean_transport
from tiebreak.workers.startup import argument_parser, service

log = structlog.get_logger()

# At the default of 700, every collection walks a thousand calls' live objects for nothing.
_ALLOCATIONS_A_COLLECTION = 20_000


def main() -> None:
    parser = argument_parser("worker")
    parser.add_argument("--concurrency", type=int, default=1000)
    arguments = parser.parse_args()
    slots = arguments.concurrency
    # Running jobs share the slots. The spare ones take callbacks and a new job's first calls.
    pool_size = slots + slots // 8 + 2

    with service() as (environment, database):
        database_url, redis_url = environment.server_urls()
        credentials = environment.credentials
        process = Process("worker", slots, list(credentials))
        heartbeat = Heartbeat(database_url, process, arguments.health_file)
        # Now, rather than in the first call, where it would stall every other for a second or two.
        import_module("tiebreak.providers.claude")
        routes = Routes(Gateway, credentials)
        caller = Caller(database, Limiter(redis_url, credentials), routes, heartbeat)
        app = create_app(redis_url)
        use_lean_transport(app, pool_size)
        app.events.dispatcher_cls = GatheringDispatcher
        register_tasks(app, caller, Comparer(database))

        def on_ready(**_: object) -> None:
            gc.freeze()
            gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
            gc.enable()
            heartbeat.start()
            log.info("the worker is ready", slots=slots, providers=process.providers)

        def on_shutting_down(**_: object) -> None:
            heartbeat.drain()

        # Messages are JSON, never pickles, so there is nothing to warn root about.
        warnings.simplefilter("ignore", SecurityWarning)
        signals.setup_logging.connect(lambda **_: None, weak=False)
        signals.worker_ready.connect(on_ready)
        signals.worker_shutting_down.connect(on_shutting_down)
        worker = app.Worker(
            hostname=f"worker-{os.getpid()}@{socket.gethostname()}",
            pool="gevent",
            concurrency=pool_size,
            without_gossip=True,
            without_mingle=True,
            quiet=True,
        )
        try:
            worker.start()
        finally:
            heartbeat.stop()
        raise SystemExit(worker.exitcode)
