"""Who runs in the peer benchmark, on what input, and the checks that each did the work."""

import json
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from platformdirs import user_cache_path

from tiebreak.evals.bench_peer_meter import BenchmarkError, Run, execute, measure
from tiebreak.evals.rig import clean_variables
from tiebreak.providers.claude import Claude
from tiebreak.review.calls import Step
from tiebreak.review.items import Item
from tiebreak.review.requests import RequestWriter
from tiebreak.review.settings import JobSettings
from tiebreak.simulator.process import SimulatorProcess

# With the local stack's 1,000 slots, this allows 2,000 calls a second.
LATENCY = 0.5
# Two solvers, and a resolver for the fifth of items on which the simulator's solvers differ.
_CALLS_AN_ITEM = 2.21
_TIEBREAK = (sys.executable, "-P", "-m", "tiebreak")
_SDK = "anthropic[aiohttp]==2.25.0"
# Holds the peers' own dependencies still too.
_INSTALL = ("pip", "install", "--compile-bytecode", "--exclude-newer", "2027-01-02T00:00:00Z")
_SITE_PACKAGES = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"


@dataclass(frozen=True)
class Tiebreak:
    setup: str
    stores: str
    up: bool = False
    makes_exact_calls = False

    def run(self, calls: int) -> Run:
        items = round(calls / _CALLS_AN_ITEM)
        with _arena() as (folder, simulator, provider):
            variables = clean_variables() | provider | {"TIEBREAK_HOME": str(folder / "home")}
            # The peers are installed compiled, so the warm-up must be able to compile us.
            variables.pop("PYTHONDONTWRITEBYTECODE", None)
            rows = (json.dumps({"question": _question(number)}) + "\n" for number in range(items))
            (folder / "items.jsonl").write_text("".join(rows))
            try:
                # The first command that a home sees creates its database.
                for command in ("up",) if self.up else ("jobs", "down"):
                    execute([*_TIEBREAK, command], folder, variables)
                job = [*_TIEBREAK, "run", "items.jsonl", "--yes", "--json"]
                run = measure(job, folder, variables, simulator)
            finally:
                execute([*_TIEBREAK, "down"], folder, variables)
        summary = json.loads(run.output)
        _expect("Tiebreak's verdicts", summary["decided"] + summary["needs_review"], items)
        _expect("Tiebreak's stored calls", summary["calls"], run.calls)
        return run


@dataclass(frozen=True)
class Peer:
    """A driver script, which reads workload.json and prints how many answers came back."""

    name: str
    requirements: tuple[str, ...]
    settings: str
    stores: str
    # "{site}" in a value stands for the peer's site-packages.
    variables: Mapping[str, str] = field(default_factory=dict)
    makes_exact_calls = True

    @property
    def setup(self) -> str:
        return f"{', '.join(self.requirements)}; {self.settings}"

    def run(self, calls: int) -> Run:
        environment = self._install()
        driver = Path(__file__).with_name(f"bench_peer_{self.name}.py")
        site = environment / _SITE_PACKAGES
        own = {name: value.format(site=site) for name, value in self.variables.items()}
        with _arena() as (folder, simulator, provider):
            (folder / "workload.json").write_text(json.dumps(_workload(calls, simulator)))
            # Nothing is inherited, and with a new home no earlier run's cache can answer.
            variables = {"HOME": str(folder), **provider, **own}
            run = measure([environment / "bin/python", "-I", driver], folder, variables, simulator)
        _expect(f"{self.name}'s calls", run.calls, calls)
        _expect(f"{self.name}'s answers", int(run.output.split()[-1]), calls)
        return run

    def _install(self) -> Path:
        environment = user_cache_path("tiebreak-peers", ensure_exists=True) / self.name
        stamp, wanted = environment / "installed", repr((sys.version, _INSTALL, self.requirements))
        if stamp.exists() and stamp.read_text() == wanted:
            return environment
        if not (uv := shutil.which("uv")):
            raise BenchmarkError("The peers are installed with uv. Run `pip install uv` first.")
        print(f"Installing {self.name} in {environment}", file=sys.stderr)
        for arguments in (
            ["venv", "--clear", "--python", sys.executable, self.name],
            [*_INSTALL, "--python", self.name, *self.requirements],
        ):
            execute([uv, *arguments], environment.parent, clean_variables())
        stamp.write_text(wanted)
        return environment


Contender = Tiebreak | Peer

CONTENDERS: dict[str, Contender] = {
    "tiebreak": Tiebreak(
        "`tiebreak run` with its defaults, which starts the local stack",
        "every item, call, reply, token count, cost and verdict, committed to Postgres as it goes.",
    ),
    "tiebreak-up": Tiebreak(
        "the same after `tiebreak up`, with Flower, its task events and the web page",
        "the same.",
        up=True,
    ),
    "inspect": Peer(
        "inspect",
        ("inspect-ai==0.3.299", _SDK),
        "two calls a sample, aiohttp, no streaming, display, realtime log or scoring",
        "every sample's transcript and usage in a zipped log, written at the end.",
    ),
    "curator": Peer(
        "curator",
        ("bespokelabs-curator==0.1.31",),
        "single calls with no join, its Anthropic backend, no rate limit, default display",
        "every request and reply, appended to JSONL files without a sync, then an Arrow table.",
        {
            "TELEMETRY_ENABLED": "false",
            "CURATOR_VIEWER": "false",
            "HF_HUB_OFFLINE": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "TIKTOKEN_CACHE_DIR": "{site}/litellm/litellm_core_utils/tokenizers",
        },
    ),
    "asyncio": Peer(
        "asyncio",
        (_SDK,),
        "single calls with no join, asyncio.gather on the SDK's aiohttp client, raw replies",
        "nothing.",
    ),
}


@contextmanager
def _arena() -> Iterator[tuple[Path, SimulatorProcess, dict[str, str]]]:
    """An empty folder, a new simulator, and the variables that point the SDK at it."""
    with TemporaryDirectory() as folder, SimulatorProcess("--latency", str(LATENCY)) as simulator:
        provider = {"ANTHROPIC_API_KEY": simulator.api_key, "ANTHROPIC_BASE_URL": simulator.url}
        yield Path(folder).resolve(), simulator, provider


def _question(number: int) -> str:
    return (
        f"Clause {number}: the Supplier shall credit the Customer {number % 9 + 1}% of the monthly "
        f"fee of ${1000 + number:,} for each full day of outage, up to half of that fee. The "
        f"service was down for {number % 170 + 24} hours in March. What credit is due, in dollars?"
    )


def _workload(calls: int, simulator: SimulatorProcess) -> dict[str, Any]:
    """The request that a solver sends, and each call's prompt: two calls for every question."""
    writer, step = RequestWriter(JobSettings()), Step("solver_a", "solve")
    requests = [writer.request(Item(str(n), _question(n // 2)), step) for n in range(calls)]
    claude = Claude(simulator.credentials()["anthropic"])
    with closing(claude.endpoint):
        body = claude.body(requests[0])
    del body["messages"]
    return {"url": simulator.url, "request": body, "prompts": [each.user for each in requests]}


def _expect(what: str, found: int, wanted: int) -> None:
    if found != wanted:
        raise BenchmarkError(f"{what} came to {found:,}, not {wanted:,}.")
