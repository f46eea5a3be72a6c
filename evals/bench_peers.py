"""Tiebreak beside its peers, on the same simulator and the same number of calls.

    python -m tiebreak.evals.bench_peers [--calls 20000] [--runs 3] [--only NAME,...]

Needs Linux and uv. No model is called: this measures what each tool adds to a call.
"""

import argparse
import resource
import sys
from collections.abc import Callable, Mapping, Sequence
from statistics import median

from tiebreak.evals.bench_peer_contenders import CONTENDERS, LATENCY, Contender
from tiebreak.evals.bench_peer_meter import BenchmarkError, Run

_BASELINE = "tiebreak"
_WARM_UP_CALLS = 20
_COLUMNS: dict[str, tuple[Callable[[Run], float], str]] = {
    "calls/s": (lambda run: run.calls / run.seconds, ".0f"),
    "steady/s": (lambda run: run.calls / run.calling_seconds, ".0f"),
    "CPU ms": (lambda run: 1000 * run.cpu_seconds / run.calls, ".2f"),
    "peak MB": (lambda run: run.peak_bytes / 1e6, ".0f"),
}
_METHOD = """\
calls/s   over the whole command, start-up included (`tiebreak up` itself is before the clock)
steady/s  from the simulator's first call to its last reply
CPU ms    a call, over all of a contender's processes, ended ones too, but not the simulator
peak MB   PSS summed over those processes, sampled every second
(x)       the median as a multiple of Tiebreak's"""


def race(contenders: Mapping[str, Contender], calls: int, rounds: int) -> dict[str, list[Run]]:
    for name, contender in contenders.items():
        print(f"Warming up {name}", file=sys.stderr)
        contender.run(_WARM_UP_CALLS)
    runs: dict[str, list[Run]] = {name: [] for name in contenders}
    for number in range(1, rounds + 1):
        made = calls
        for name, contender in contenders.items():
            # Chance decides how often solvers disagree, so the peers match Tiebreak's count.
            run = contender.run(made if contender.makes_exact_calls else calls)
            if name == _BASELINE:
                made = run.calls
            runs[name].append(run)
            print(f"{number}. {name}: {run.calls:,} calls in {run.seconds:.1f} s", file=sys.stderr)
    return runs


def table(runs: Mapping[str, Sequence[Run]]) -> str:
    titles = "".join(f"{title:>10}{'':9}" for title in _COLUMNS)
    lines = [f"{'':<12}{'calls':>7}{titles}calls/s range  in flight"]
    for name, own in runs.items():
        line = f"{name:<12}{median(run.calls for run in own):>7.0f}"
        for figure, form in _COLUMNS.values():
            value, ratio = median(map(figure, own)), ""
            if name != _BASELINE and _BASELINE in runs:
                ratio = f"({value / median(map(figure, runs[_BASELINE])):.2f}x)"
            line += f"{value:>10{form}} {ratio:<8}"
        rates = [run.calls / run.seconds for run in own]
        spread = f"{min(rates):.0f}-{max(rates):.0f}"
        lines.append(f"{line}{spread:>13}{max(run.peak_in_flight for run in own):>11}")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m tiebreak.evals.bench_peers",
        description="Tiebreak beside its peers on a simulated provider. Needs Linux and uv.",
    )
    parser.add_argument("--calls", type=int, default=20_000, help="in each run (%(default)s)")
    parser.add_argument("--runs", type=int, default=3, help="of each contender (%(default)s)")
    parser.add_argument("--only", metavar="NAME,...", help=f"of {', '.join(CONTENDERS)}")
    options = parser.parse_args()
    names = {name.strip() for name in options.only.split(",")} if options.only else set(CONTENDERS)
    if names - CONTENDERS.keys():
        parser.error(f"--only takes {', '.join(CONTENDERS)}")
    if options.calls < 100 or options.runs < 1:
        parser.error("give at least 100 --calls and 1 of --runs")
    if sys.platform != "linux":
        parser.error("it needs Linux, for PSS and the CPU time of ended processes")

    # Every contender inherits this, and needs a socket for each call in flight.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    contenders = {name: contender for name, contender in CONTENDERS.items() if name in names}
    try:
        runs = race(contenders, options.calls, options.runs)
    except BenchmarkError as error:
        sys.exit(str(error))
    print(f"Simulated provider, {LATENCY} s a call. Medians of {options.runs} alternating run(s).")
    print("", table(runs), "", _METHOD, "", sep="\n")
    for name, contender in contenders.items():
        print(f"{name}: {contender.setup}\n  Stores {contender.stores}")


if __name__ == "__main__":
    main()
