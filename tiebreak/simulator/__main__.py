"""`python -m tiebreak.simulator`: serves until it is stopped, keeping only totals."""

import argparse
import gc
import resource
import signal
import sys
from contextlib import suppress

from tiebreak.simulator.options import API_KEY
from tiebreak.simulator.server import Simulator

_OPEN_FILES = 65_536


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m tiebreak.simulator",
        description="A loopback stand-in for the providers' APIs. Prints its URL, then serves.",
    )
    add = parser.add_argument
    add("--port", type=int, default=0, help="0, the default, takes a free one")
    add("--api-key", default=API_KEY, help="the one key that it accepts (%(default)s)")
    add("--latency", type=float, default=0.0, metavar="S", help="seconds before each reply")
    add("--batch-latency", type=float, default=0.0, metavar="S", help="seconds that a batch takes")
    add("--error-rate", type=float, default=0.0, metavar="P", help="the share answered 500 or 529")
    for meter in ("requests", "input-tokens", "output-tokens"):
        add(f"--{meter}-per-minute", type=int, metavar="N", help="a limit for each model")
    add("--burst-seconds", type=float, default=60.0, metavar="S", help="what a bucket holds (60)")
    add("--start-empty", action="store_true", help="buckets start empty, not full")
    add("--until-eof", action="store_true", help="stop when standard input closes")
    return parser


def main() -> None:
    options = vars(_parser().parse_args())
    until_eof = options.pop("until_eof")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS has a lower ceiling than the one that it reports.
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else hard
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    gc.freeze()
    gc.set_threshold(20_000)
    with (
        suppress(KeyboardInterrupt),
        Simulator(**options, any_model=True, keep_ledger=False) as simulator,
    ):
        print(simulator.url, flush=True)
        if until_eof:
            sys.stdin.buffer.read()
        else:
            signal.pause()


if __name__ == "__main__":
    main()
