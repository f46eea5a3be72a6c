"""The folder that holds one stack's data, sockets and logs."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from tiebreak.stack.errors import StackError

# A socket's path may be 103 bytes on macOS, and a plain one needs no quoting in any URL.
FITS_A_SOCKET = re.compile(r"[A-Za-z0-9_./-]{1,78}")


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.data = self.path / "postgres"
        self.run = self.path / "run"
        self.logs = self.path / "logs"
        # Commands that need the stack share a lock on the first, and for work on the second too.
        self.holds = {"database": self.run / "database.hold", "work": self.run / "work.hold"}
        # The name by which sockets are reached: the home itself, or a short link to it.
        self.short = self.path
        if not FITS_A_SOCKET.fullmatch(str(self.path)):
            digest = hashlib.sha256(bytes(self.path)).hexdigest()[:16]
            self.short = Path(f"/tmp/tiebreak-{os.geteuid()}", digest)

    def prepare(self) -> None:
        """Make what is missing. The sub-folders are private even when the home is not."""
        try:
            for folder in (self.path, self.run, self.logs):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self.run.stat().st_uid != os.geteuid():
                raise StackError(
                    f"{self.path} belongs to another user. Run as that user, or set "
                    "TIEBREAK_HOME to a folder of your own."
                )
            self.link()
        except OSError as error:
            raise StackError(
                f"Cannot use {error.filename} for the local stack: {error.strerror}. "
                "Set TIEBREAK_HOME to a folder that you can write to."
            ) from error

    def link(self) -> None:
        if self.short == self.path:
            return
        links = self.short.parent
        links.mkdir(mode=0o700, exist_ok=True)
        found = links.lstat()
        if found.st_uid != os.geteuid() or found.st_mode & 0o077:
            raise StackError(
                f"{links} is not your private folder. Remove it, or set TIEBREAK_HOME to a "
                "short path without spaces."
            )
        with suppress(FileExistsError):
            self.short.symlink_to(self.path)
