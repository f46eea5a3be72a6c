"""Loopback ports for the web servers, kept the same so that bookmarks go on working."""

import socket
from contextlib import suppress

import psutil

from tiebreak.stack.home import Home

PREFERRED = {"flower": 5555, "serve": 8000}


def choose_port(home: Home, name: str) -> int:
    record = home.run / f"{name}.port"
    wanted = PREFERRED.get(name, 0)
    with suppress(FileNotFoundError, ValueError):
        wanted = int(record.read_text())
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", wanted))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
    record.write_text(str(port))
    return port


def listens_on(process: psutil.Process, port: int) -> bool:
    """Connecting would not tell: another program may have taken the port meanwhile."""
    with suppress(psutil.Error):
        return any(
            found.status == psutil.CONN_LISTEN and found.laddr.port == port
            for member in (process, *process.children(recursive=True))
            for found in member.net_connections("tcp")
        )
    return False
