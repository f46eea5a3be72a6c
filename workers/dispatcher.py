"""The dispatcher: feeds the queue, recovers from faults and runs batches.

Every change that it makes is guarded in Postgres, so any number may run at once.
"""

import signal
import threading
from collections.abc import Callable

import structlog

from tiebreak.engine.batching import Batcher
from tiebreak.engine.catalog import job_spec
from tiebreak.engine.feeding import Feeder
from tiebreak.engine.heartbeat import Heartbeat
from tiebreak.engine.recovery import Contact, Recovery
from tiebreak.engine.routes import Routes
from tiebreak.models import scheduling
from tiebreak.models.database import Database
from tiebreak.models.fragments import WORK_CHANNEL
from tiebreak.models.liveness import Process
from tiebreak.providers.batches import Batches
from tiebreak.review.errors import NotFoundError, ServiceError
from tiebreak.settings import Credentials, Environment
from tiebreak.tasks.app import create_app
from tiebreak.tasks.chords import CeleryQueue
from tiebreak.workers import webhooks
from tiebreak.workers.startup import argument_parser, service

log = structlog.get_logger()

_BUSY_SECONDS = 0.1
_IDLE_SECONDS = 1.0
_SWEEP_SECONDS = 1.0
_BATCH_SECONDS = 0.5


class Dispatcher:
    def __init__(self, environment: Environment, database: Database, heartbeat: Heartbeat) -> None:
        self._database = database
        self._environment = environment
        self._stopping = threading.Event()
        self._contact = Contact()
        queue = CeleryQueue(create_app(environment.server_urls()[1]))
        self._feeder = Feeder(database, queue)
        self._recovery = Recovery(database, queue, self._contact)
        routes = Routes(
            lambda known: Batches(known.get("anthropic", Credentials())), environment.credentials
        )
        self._batcher = Batcher(database, routes, heartbeat.owner)

    def run(self) -> None:
        chores = [
            (self._sweep, _SWEEP_SECONDS),
            (self._run_batches, _BATCH_SECONDS),
            (self._send_webhooks, _SWEEP_SECONDS),
        ]
        threads = [threading.Thread(target=self._repeat, args=chore) for chore in chores]
        for thread in threads:
            thread.start()
        self._repeat(self._feed, _BUSY_SECONDS)
        for thread in threads:
            thread.join()

    def stop(self, *_: object) -> None:
        self._stopping.set()

    def _repeat(self, chore: Callable[[], None], pause: float) -> None:
        while not self._stopping.is_set():
            try:
                chore()
            except NotFoundError:
                pass  # A job was deleted meanwhile.
            except ServiceError as error:
                self._contact.lost()
                log.warning("waiting for Postgres", cause=str(error))
                self._stopping.wait(1)
            except Exception:
                log.exception("a chore failed", chore=chore.__name__)
                self._stopping.wait(1)
            self._stopping.wait(pause)

    def _feed(self) -> None:
        with self._database.listening(WORK_CHANNEL) as sleep:
            while not self._stopping.is_set():
                jobs = scheduling.running_jobs(self._database)
                if not (jobs and self._feeder.take_turns(jobs)):
                    sleep(_BUSY_SECONDS if jobs else _IDLE_SECONDS)

    def _sweep(self) -> None:
        self._recovery.sweep(scheduling.running_jobs(self._database))

    def _send_webhooks(self) -> None:
        webhooks.deliver_due(self._database, self._environment)

    def _run_batches(self) -> None:
        for job in scheduling.running_jobs(self._database):
            if job_spec(self._database, job.id).settings.batch:
                self._batcher.send(job.id)
        self._batcher.watch(take_over=self._contact.is_steady)


def main() -> None:
    arguments = argument_parser("dispatcher").parse_args()
    with service() as (environment, database):
        webhooks.check_settings(environment)
        process = Process("dispatcher", 0, list(environment.credentials))
        heartbeat = Heartbeat(environment.server_urls()[0], process, arguments.health_file)
        dispatcher = Dispatcher(environment, database, heartbeat)
        signal.signal(signal.SIGTERM, dispatcher.stop)
        signal.signal(signal.SIGINT, dispatcher.stop)
        heartbeat.start()
        log.info("the dispatcher is ready")
        dispatcher.run()
        heartbeat.stop()


if __name__ == "__main__":
    main()
