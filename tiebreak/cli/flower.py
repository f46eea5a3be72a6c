"""Flower, behind a login and read-only, whatever its own variables and files say."""

import logging
import signal
from ast import literal_eval
from contextlib import suppress
from typing import Any

from flower.app import Flower
from flower.options import options
from flower.urls import settings

from tiebreak.cli.terminal import tell
from tiebreak.review.errors import InputError, ServiceError
from tiebreak.settings import read_environment
from tiebreak.tasks.app import create_app

_RUNTIME_BUCKETS = (0.1, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, float("inf"))


def _with_short_arguments(task: Any) -> Any:
    """Flower cuts its kwargs column short of the role, unless the arguments are this brief."""
    with suppress(KeyError, SyntaxError, ValueError):
        given = literal_eval(task.kwargs)
        task.kwargs = f"{given.get('role', 'compare')}, job {given['job']}, item {given['item']}"
    return task


_OPTIONS = {
    "read_only": True,
    "max_tasks": 10_000,
    "max_workers": 500,
    # Every restart gives a worker a new name.
    "purge_offline_workers": 300,
    "tasks_columns": "name,kwargs,state,result,received,runtime,worker",
    "format_task": _with_short_arguments,
    "task_runtime_metric_buckets": [float(seconds) for seconds in _RUNTIME_BUCKETS],
}


def run_flower(host: str, port: int, user: str) -> None:
    environment = read_environment()
    _, redis_url = environment.server_urls()
    if not environment.api_token:
        raise InputError("Set TIEBREAK_API_TOKEN, which is the password of Flower's login.")
    login = {"address": host, "port": port, "basic_auth": [f"{user}:{environment.api_token}"]}
    for name, value in (_OPTIONS | login).items():
        setattr(options, name, value)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("tornado.access").setLevel(logging.ERROR)

    flower = Flower(capp=create_app(redis_url), options=options, **settings)
    try:
        flower.start_http_server()
    except OSError as error:
        raise ServiceError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose with --host and --port."
        ) from None
    tell(f"Flower is at http://{host}:{port}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        flower.start()
    flower.stop()
