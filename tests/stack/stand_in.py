"""Plays one of the stack's processes, and notes its life in the file `events`."""

import hashlib
import os
import signal
import socket
import sys
import time
from pathlib import Path

name, *port = sys.argv[1:]
key = hashlib.sha256(os.environ.get("DUMMY_API_KEY", "").encode()).hexdigest()


def note(event):
    with Path("events").open("a") as events:
        events.write(f"{name} {event} {os.getpid()} {key}\n")


signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
listener = port and socket.create_server(("127.0.0.1", int(port[0])))
if port:
    Path(f"{name}-token").write_text(os.environ["TIEBREAK_API_TOKEN"])
note("started")
if name != "migrate":
    signal.sigwait([signal.SIGTERM])
    note("draining")
    while Path(f"{name}-is-busy").exists():
        time.sleep(0.01)
    note("stopped")
