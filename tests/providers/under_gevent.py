"""Run by test_transport.py: holds 1,000 calls in flight, and then interrupts them."""

# ruff: noqa: E402
from gevent import monkey

monkey.patch_all()

import gc
import json
import resource
import sys

import gevent
import psutil

from tiebreak.providers.gateway import Gateway
from tiebreak.review.calls import Request
from tiebreak.simulator.process import SimulatorProcess

CALLS = 1000
resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
schema = {"type": "object", "properties": {}, "additionalProperties": False}
models = ("claude-sonnet-5-6", "openai:any")


def call(number):
    room = 32_000 if number % 4 == 0 else 1_000
    try:
        return gateway.call(Request(models[number % 2], "Be brief.", "Hello", schema, room, 600))
    except gevent.Timeout:
        return "interrupted"


with SimulatorProcess("--latency", "600") as simulator:
    gateway, process = Gateway(simulator.credentials()), psutil.Process()
    children = []
    sys.addaudithook(lambda event, _: event == "os.fork" and children.append(event))
    gc.disable()  # So that the collector cannot close what the gateway forgot.
    greenlets = [gevent.spawn(call, number) for number in range(CALLS)]
    while simulator.totals()["in_flight"] < CALLS and not any(g.dead for g in greenlets):
        gevent.sleep(0.05)
    megabytes = process.memory_info().rss >> 20
    gevent.killall(greenlets, gevent.Timeout())
    gevent.sleep(0.01)
    totals = simulator.totals()
    gevent.sleep(0.01)
    report = {
        "megabytes": megabytes,
        "forks": len(children),
        "peak_in_flight": totals["peak_in_flight"],
        "interrupted": [greenlet.value for greenlet in greenlets].count("interrupted"),
        "model_lookups": totals["model_lookups"],
        "sockets_left": len(process.net_connections()),
    }
    print(json.dumps(report))
