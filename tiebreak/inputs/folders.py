"""A folder of documents, an item a file. What the user keeps out of sight stays out."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from tiebreak.inputs.documents import read_document
from tiebreak.inputs.names import listed
from tiebreak.inputs.rows import FILE, TEXT, Record, RowError, Table
from tiebreak.review.errors import InputError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# Hidden by Windows and Office through an attribute, which a copy loses.
_HIDDEN = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")
_MARKERS = ("__init__.py", "py.typed")

# Ignore rules, outermost first, each with the folder that its patterns are relative to.
Rules = list[tuple[Path, "GitIgnoreSpec"]]


def read_folder(folder: Path, encoding: str | None, notes: list[str]) -> Table:
    return Table(_records(folder.resolve(), encoding, notes), FILE, (FILE, TEXT))


def _records(root: Path, encoding: str | None, notes: list[str]) -> Iterator[Record]:
    skipped: dict[str, list[str]] = defaultdict(list)
    guesses: list[str] = []
    for path, reason in _walk(root, _inherited_rules(root)):
        name = path.relative_to(root).as_posix()
        if reason:
            skipped[reason].append(name)
            continue
        try:
            with path.open("rb") as file:
                row = read_document(file, name, encoding, guesses)
        except OSError as error:
            row = RowError(f"it cannot be read: {error.strerror}")
        if row is None:
            skipped["not text"].append(name)
        else:
            yield name, row
    notes += [f"Skipped as {reason}: {listed(names, 5)}." for reason, names in skipped.items()]
    notes += guesses[:5]


def _walk(folder: Path, rules: Rules) -> Iterator[tuple[Path, str | None]]:
    """Each file in name order, with the reason to skip it if there is one."""
    try:
        paths = sorted(folder.iterdir())
        rules = rules + _rules_in(folder)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
    for path in paths:
        if path.name.startswith(_HIDDEN):
            yield path, "hidden"
        elif path.is_symlink():
            # Even a link that stays inside may lead to a hidden file.
            yield path, "links"
        elif _is_ignored(path, rules):
            yield path, "git-ignored"
        elif path.is_dir():
            yield from _walk(path, rules)
        elif not path.is_file():
            yield path, "not text"
        else:
            yield path, "empty" if path.name in _MARKERS and not path.stat().st_size else None


def _is_ignored(path: Path, rules: Rules) -> bool:
    for base, spec in reversed(rules):
        name = path.relative_to(base).as_posix() + "/" * path.is_dir()
        if (ignored := spec.check_file(name).include) is not None:
            return ignored
    return False


def _inherited_rules(root: Path) -> Rules:
    """From the folders above, up to the repository's top."""
    rules: Rules = []
    for below, folder in zip([root, *root.parents], root.parents, strict=False):
        if (below / ".git").exists():
            break
        rules = _rules_in(folder) + rules
    if not _is_ignored(root, rules):
        return rules
    # The user asked for this folder by name, so the patterns that ignore it whole are set aside.
    return [(base, _sparing(spec, f"{root.relative_to(base).as_posix()}/")) for base, spec in rules]


def _sparing(spec: "GitIgnoreSpec", name: str) -> "GitIgnoreSpec":
    return type(spec)([pattern for pattern in spec.patterns if not pattern.match_file(name)])


def _rules_in(folder: Path) -> Rules:
    from pathspec import GitIgnoreSpec

    files = [
        path for name in (".git/info/exclude", ".gitignore") if (path := folder / name).is_file()
    ]
    texts = (path.read_text("utf-8-sig", "surrogateescape") for path in files)
    return [(folder, GitIgnoreSpec.from_lines(text.splitlines())) for text in texts]
