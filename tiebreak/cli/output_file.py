"""Files that commands write."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tiebreak.review.errors import InputError


def check_writable(path: Path) -> None:
    """Missing folders count as writable where they can be made."""
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if nearest.is_dir() == (nearest == path):
        raise InputError(
            f"Cannot write {path}: {nearest} is {'a' if nearest == path else 'no'} folder."
        )
    if not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write {path}: permission denied.")


def check_is_not_input(path: Path | None, input_name: str) -> None:
    if path and path.name == Path(input_name).name and path.is_file():
        raise InputError(f"{path} has the name of this job's input. Write to another file.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """An interrupted write leaves the old file, never a short one that looks whole."""
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".tiebreak-{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as out:
            if path.exists():
                shutil.copymode(path, partial)
            yield out
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
