"""Fetches PostgreSQL and Valkey from conda-forge, once for all of a user's homes."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from tiebreak.stack.errors import StackError
from tiebreak.stack.locks import locked
from tiebreak.stack.process import without_secrets

PACKAGES = ("postgresql 18.*", "valkey-server 9.*")
ALTERNATIVE = "or set TIEBREAK_DATABASE_URL and TIEBREAK_REDIS_URL to servers of your own"


def cache_folder(variables: Mapping[str, str]) -> Path:
    if os.geteuid() == 0:
        # Postgres then runs as another user, who cannot look inside root's home.
        return Path("/var/cache/tiebreak")
    usual = "Library/Caches" if sys.platform == "darwin" else ".cache"
    user_home = variables.get("HOME") or Path.home()
    return Path(variables.get("XDG_CACHE_HOME") or Path(user_home, usual), "tiebreak").absolute()


def find_programs(variables: Mapping[str, str]) -> Path:
    """The folder with the servers' programs, which are downloaded if need be."""
    cache = cache_folder(variables)
    prefix = cache / f"postgresql-18-valkey-9-{platform.machine()}"
    complete = prefix / "complete"
    if complete.exists():
        return prefix / "bin"
    try:
        if not cache.exists():
            cache.mkdir(parents=True, exist_ok=True)
            cache.chmod(0o755)
        with locked(cache / "install.lock") as lock:
            if not complete.exists():
                _install(prefix, variables, lock)
                complete.touch()
    except OSError as error:
        raise StackError(
            f"Cannot install PostgreSQL and Valkey in {cache}: {error.strerror}. "
            f"Make room or allow writing there, {ALTERNATIVE}."
        ) from error
    return prefix / "bin"


def _install(prefix: Path, variables: Mapping[str, str], lock: int) -> None:
    print(f"Downloading PostgreSQL and Valkey (55 MB, once) to {prefix.parent}", file=sys.stderr)
    # The programs have their prefix written into them, so they cannot be renamed into place.
    shutil.rmtree(prefix, ignore_errors=True)
    # In a process of its own, since the caller may be inside a running event loop.
    result = subprocess.run(
        [sys.executable, "-P", "-m", __name__, prefix],
        env=without_secrets(variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        pass_fds=[lock],
        umask=0o022,
    )
    if result.returncode:
        raise StackError(
            f"Cannot download PostgreSQL and Valkey from conda-forge: {result.stderr.strip()}\n"
            f"Check the network and HTTPS_PROXY and try again, {ALTERNATIVE}."
        )


async def _download(prefix: Path) -> None:
    from rattler import Client, Gateway, VirtualPackage, install, solve

    prefix.mkdir()
    client = Client.default_client()
    with tempfile.TemporaryDirectory(dir=prefix) as downloads:
        records = await solve(
            ["conda-forge"],
            PACKAGES,
            gateway=Gateway(Path(downloads), client=client),
            virtual_packages=VirtualPackage.detect(),
        )
        await install(records, prefix, Path(downloads), show_progress=False, client=client)


if __name__ == "__main__":
    import asyncio

    try:
        asyncio.run(_download(Path(sys.argv[1])))
    except Exception as error:  # rattler's errors share no base class.
        sys.exit(str(error))
