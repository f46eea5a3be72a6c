"""The time, CPU and memory of one command of the peer benchmark, seen from outside it."""

import math
import resource
import subprocess
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import psutil

from tiebreak.simulator.process import SimulatorProcess

_CALL_POLL_SECONDS = 0.05
_MEMORY_POLL_SECONDS = 1.0


class BenchmarkError(Exception):
    """A contender did not do the work, so it has no figure."""


@dataclass(frozen=True)
class Run:
    output: str
    calls: int
    seconds: float
    calling_seconds: float
    cpu_seconds: float
    peak_bytes: int
    peak_in_flight: int


def execute(command: Sequence[str | Path], folder: Path, variables: Mapping[str, str]) -> str:
    result = subprocess.run(
        command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if result.returncode:
        line, said = " ".join(map(str, command)), (result.stdout + result.stderr)[-3000:]
        raise BenchmarkError(f"`{line}` ended with status {result.returncode}:\n{said}")
    return result.stdout


def measure(
    command: Sequence[str | Path],
    folder: Path,
    variables: Mapping[str, str],
    simulator: SimulatorProcess,
) -> Run:
    """Counts every process that works in `folder`, since the local stack's are detached."""
    done = Event()
    with ThreadPoolExecutor() as watchers:
        cpu_before = _cpu_seconds(folder)
        calling_seconds = watchers.submit(_calling_seconds, simulator, done)
        peak_bytes = watchers.submit(_peak_bytes, folder, done)
        started = time.perf_counter()
        try:
            output = execute(command, folder, variables)
        finally:
            done.set()
        seconds = time.perf_counter() - started
        cpu_seconds = _cpu_seconds(folder) - cpu_before
    totals = simulator.totals()
    if totals["billed"] != totals["requests"]:
        raise BenchmarkError(f"The simulator refused some of the requests: {totals}")
    return Run(
        output=output,
        calls=totals["billed"],
        seconds=seconds,
        calling_seconds=calling_seconds.result(),
        cpu_seconds=cpu_seconds,
        peak_bytes=peak_bytes.result(),
        peak_in_flight=totals["peak_in_flight"],
    )


def _processes(folder: Path) -> list[psutil.Process]:
    return [
        process
        for process in psutil.process_iter(["cwd"])
        if process.info["cwd"] and Path(process.info["cwd"]).is_relative_to(folder)
    ]


def _cpu_seconds(folder: Path) -> float:
    """An ended process counts through the parent that waited for it, which may be this one."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = ended.ru_utime + ended.ru_stime
    for process in _processes(folder):
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            seconds += times.user + times.system + times.children_user + times.children_system
    return seconds


def _peak_bytes(folder: Path, done: Event) -> int:
    peak = 0
    while not done.wait(_MEMORY_POLL_SECONDS):
        held = 0
        for process in _processes(folder):
            with suppress(psutil.NoSuchProcess):
                held += process.memory_full_info().pss
        peak = max(peak, held)
    return peak


def _calling_seconds(simulator: SimulatorProcess, done: Event) -> float:
    """From the first call's arrival to the last reply. Each call lasts for several polls."""
    busy = []
    while not done.wait(_CALL_POLL_SECONDS):
        if simulator.totals()["in_flight"]:
            busy.append(time.perf_counter())
    return busy[-1] - busy[0] + _CALL_POLL_SECONDS if busy else math.nan
