"""The manual's examples, run as they are written. Live jobs go to the simulator."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CONTRACTS = "examples/contract-review"


def blocks(language):
    return [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        # The HTTP examples need a server, and run with its tests.
        if page.name != "http.md"
        for number, text in enumerate(
            re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)
        )
    ]


def commands():
    lines = "\n".join(block.values[0] for block in blocks("sh")).replace("\\\n", "").splitlines()
    lines += [path.read_text().splitlines()[0] for path in ROOT.glob("examples/*/job.toml")]
    found = (re.search(r"(?:^|uv run |^# |_URL=\S+ )tiebreak ([^|#]*)", line) for line in lines)
    # `up` needs a stack of its own, and runs with that stack's tests.
    return sorted({" ".join(match[1].split()) for match in found if match} - {"up"})


@pytest.fixture
def users_folder(tiebreak, provider, tmp_path, write):
    """The repository's examples, and a small stand-in for each file that a page has users bring."""
    provider.any_model = True
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "evals/sets").mkdir(parents=True)
    for path in ROOT.glob("evals/sets/*.jsonl"):
        write(map(json.loads, path.read_text().splitlines()[:6]), f"evals/sets/{path.name}")
    shutil.copy(tmp_path / "evals/sets/planted-errors.jsonl", "outputs.jsonl")
    samples = [{"answer": answer, "output_tokens": 10} for answer in "11121"]
    rows = [{"id": f"q{n}", "question": f"{n}?", "reference": "1"} for n in range(12)]
    for name in ("questions", "labelled", "math"):
        write(rows, f"{name}.jsonl")
    for name in ("small", "large"):
        write([row | {"model": name, "samples": samples} for row in rows], f"{name}.jsonl")
    Path("claude.toml").write_text('model = "claude-haiku-5-5"')
    Path("gemini.toml").write_text('model = "gemini:gemini-3.8-flash"')


@pytest.mark.usefixtures("users_folder")
@pytest.mark.parametrize("command", commands())
def test_each_command_works(tiebreak, command):
    if "JOB" in command:
        example = (f"{CONTRACTS}/contracts", "--config", f"{CONTRACTS}/job.toml", "--simulate")
        command = command.replace("JOB", tiebreak("run", *example, "--json").json["id"])

    result = tiebreak(*shlex.split(command))

    # Made-up audits miss a strict gate.
    assert result.code == (3 if "--min-pass-rate" in command else 0), result.err


@pytest.mark.usefixtures("users_folder")
@pytest.mark.parametrize("program", blocks("python"))
def test_each_program_runs(program, capsysbinary):
    exec(compile(program, "the manual", "exec"), {})

    assert bool(capsysbinary.readouterr().out) == ("print(" in program)


@pytest.mark.parametrize("config", blocks("toml"))
def test_each_job_file_is_accepted(offline, write, config):
    Path("job.toml").write_text(config)
    columns = re.findall(r"\{(\w[\w ]*)\}", config)
    row = {"output": "a", "policy": "b"} if "[[critics]]" in config else {"question": "a"}
    row = dict.fromkeys(columns, "text") or row

    result = offline("run", write([row]), "--config", "job.toml", "--dry-run", "--json")

    assert result.code == 0, result.err


@pytest.mark.parametrize("query", blocks("sql"))
def test_each_query_finds_rows(rig, client, query):
    job = client.submit(ROOT / "examples/questions.jsonl")
    job.wait(timeout=60)

    assert rig.database.run(query.replace("JOB", job.id))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
