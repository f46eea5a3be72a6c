"""The wheel, built from the files that the Docker image is built from."""

import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

INSIDE_THE_PACKAGE = ("evals", "migrations", "models", "tasks", "workers")


@pytest.fixture(scope="module")
def source(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    caches = shutil.ignore_patterns("__pycache__", ".*")
    for line in (checkout / ".dockerignore").read_text().splitlines():
        if line.startswith("!") and (path := checkout / line[1:]).is_dir():
            shutil.copytree(path, folder / path.name, symlinks=True, ignore=caches)
        elif line.startswith("!"):
            shutil.copy(path, folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source):
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    result = subprocess.run([sys.executable, "-Pc", build], cwd=source, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return next(source.glob("dist/*.whl"))


def test_the_wheel_holds_the_whole_package_and_nothing_else(source, wheel):
    expected = {
        f"tiebreak/{path.relative_to(source)}".replace("tiebreak/tiebreak/", "tiebreak/")
        for name in ("tiebreak", *INSIDE_THE_PACKAGE)
        for path in (source / name).rglob("*")
        if path.is_file() and (path.suffix != ".md" or path.parent.name == "sets")
    }
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert "tiebreak/workers/worker.py" in packed
    assert packed == expected


def test_the_wheel_runs_a_job_among_a_users_own_modules(
    wheel, clean_variables, run_example, tmp_path
):
    installed = tmp_path / "venv"
    venv.create(installed, symlinks=True)
    # Lends the dependencies. That folder's own .pth files, which lead to the checkout, go unread.
    (packages,) = installed.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    install = [installed / "bin/python", "-Pm", "installer", "--no-compile-bytecode", wheel]
    subprocess.run(install, check=True)
    project = tmp_path / "project"
    project.mkdir()
    for name in (*INSIDE_THE_PACKAGE, "celery"):
        (project / f"{name}.py").write_text("raise SystemExit('the wrong module')")

    program = installed / "bin/tiebreak"
    variables = clean_variables | {"TIEBREAK_HOME": str(tmp_path / "home")}
    try:
        run_example(program, variables, project)
    finally:
        subprocess.run([program, "down"], env=variables, cwd=project, check=True)
