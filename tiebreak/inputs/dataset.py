"""An input as a checked stream of items."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tiebreak.inputs.builder import ItemBuilder, RowBuilder
from tiebreak.inputs.files import STANDARD_INPUT, read_path
from tiebreak.inputs.layout import Layout
from tiebreak.inputs.names import listed
from tiebreak.inputs.objects import read_objects
from tiebreak.inputs.options import ROW_NUMBER, InputOptions
from tiebreak.inputs.rows import FILE, MAX_CHARACTERS, MAX_ID, Record, RowError, Table
from tiebreak.inputs.values import as_text
from tiebreak.review.errors import InputError
from tiebreak.review.items import Item, ItemKind

Source = str | os.PathLike[str] | Iterable[Any]

_DEFAULTS = InputOptions.model_construct()
_SAMPLE_ROWS = 200
_PROBLEMS_SHOWN = 20


class Dataset:
    """Iterate once. Store nothing for good before the end, where bad rows are raised together."""

    def __init__(
        self,
        name: str,
        table: Table,
        notes: list[str],
        options: InputOptions,
        kind: ItemKind | None,
    ) -> None:
        self.name = name
        self.notes = notes
        self._table = table
        self._skip_invalid = options.skip_invalid
        self._started = False
        self._problems: list[str] = []
        self._problem_count = 0
        # By hash, so that memory does not depend on the length of the ids.
        self._first_use: dict[int, int | str] = {}
        self._has_duplicates = False

        sample = list(islice(table.records, 1 if table.holds_documents else _SAMPLE_ROWS))
        self._records = chain(sample, table.records)
        self._builder = self._choose_builder(sample, options, kind)
        self.kind: ItemKind = self._builder.kind
        self.mapping = self._builder.mapping
        self.columns = self._builder.columns

    def __iter__(self) -> Iterator[Item]:
        if self._started:
            raise RuntimeError("A dataset is read once. Call read_items again.")
        self._started = True
        return self._items()

    def _choose_builder(
        self, sample: list[Record], options: InputOptions, kind: ItemKind | None
    ) -> RowBuilder | ItemBuilder:
        if not sample:
            raise InputError(" ".join([f"{self.name} holds no items.", *self.notes]))
        rows = [row for _, row in sample if type(row) is not RowError]
        if rows and isinstance(rows[0], Item):
            return ItemBuilder(kind or ("question" if rows[0].output is None else "output"))
        columns = list(dict.fromkeys(chain(self._table.header, *rows)))
        if not columns:
            for place, error in sample:
                self._report(place, str(error))
            raise self._refusal()
        if self._table.holds_documents and not options.id:
            options = options.model_copy(update={"id": (FILE,)})
        layout = Layout(columns, rows, options, kind)
        if unsent := layout.overlooked:
            self.notes.append(f"No model sees {listed(unsent)}. --context or --template adds them.")
        return RowBuilder(layout, columns)

    def _items(self) -> Iterator[Item]:
        identify, fill, has_ids = self._builder.id, self._builder.fill, self._builder.has_ids
        first_use, asks = self._first_use, self.kind == "question"
        for number, (place, row) in enumerate(self._records, 1):
            item = Item("")
            try:
                if type(row) is RowError:
                    raise row
                item.id = identify(row, number) if has_ids else str(number)
                fill(item, row)
                _check(item, asks)
                if has_ids and (first := first_use.setdefault(hash(item.id), place)) != place:
                    self._has_duplicates = True
                    raise RowError(f"the id {item.id[:80]!r} is also on {self._where(first)}")
            except RowError as error:
                self._fail(item, number, place, str(error))
            # Once the input is sure to be refused, the caller is spared the rest.
            if not self._problem_count:
                yield item
        first_use.clear()
        if self._problem_count:
            raise self._refusal()

    def _fail(self, item: Item, number: int, place: int | str, reason: str) -> None:
        if not self._builder.has_ids:
            item.id = str(number)
        else:
            name = item.id = item.id or self._where(place)
            while len(item.id) > MAX_ID or hash(item.id) in self._first_use:
                name = item.id = f"{name[-MAX_ID + 30 :]} ({self._table.unit} {_at(place, number)})"
            self._first_use[hash(item.id)] = place
        if not self._skip_invalid:
            self._report(place, reason)
        item.problem = as_text(f"{self._where(place)}: {reason}")

    def _where(self, place: int | str) -> str:
        return as_text(place) if isinstance(place, str) else f"{self._table.unit} {place}"

    def _report(self, place: int | str, reason: str) -> None:
        self._problem_count += 1
        if self._problem_count <= _PROBLEMS_SHOWN:
            self._problems.append(f"  {self._where(place)}: {reason}")

    def _refusal(self) -> InputError:
        count = self._problem_count
        lines = [f"{self.name} has {count:,} problem{'s' * (count > 1)}:", *self._problems]
        if count > _PROBLEMS_SHOWN:
            lines.append(f"  and {count - _PROBLEMS_SHOWN:,} more")
        if self._has_duplicates:
            lines.append(
                f"For unique ids, give --id several columns, or number the rows: --id {ROW_NUMBER}."
            )
        lines.append("Fix the input, or add --skip-invalid to store such items as failed.")
        return InputError("\n".join(lines))


def read_items(
    source: Source, options: InputOptions = _DEFAULTS, kind: ItemKind | None = None
) -> Dataset:
    """Open a file, a folder, "-", a data frame, or an iterable of dicts, strings or items.

    Without `kind`, the columns say whether the items are questions or outputs.
    """
    notes: list[str] = []
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        name = "standard input" if source == STANDARD_INPUT else path.absolute().name
        table = read_path(os.fspath(source), options, notes)
    else:
        name, table = read_objects(source)
    return Dataset(as_text(name), table, notes, options, kind)


def _at(place: int | str, number: int) -> int:
    return place if isinstance(place, int) else number


def _check(item: Item, asks: bool) -> None:
    if len(item.id) > MAX_ID:
        raise RowError(f"the id is longer than {MAX_ID} characters; choose another with --id")
    length = len(item.question or item.output or "") + len(item.prompt or "")
    if (length := length + len(item.context or "")) > MAX_CHARACTERS:
        item.question = item.output = item.prompt = item.context = None
        raise RowError(f"its text has {length:,} characters, and the limit is {MAX_CHARACTERS:,}")
    if not asks:
        if item.output and item.output.isspace():
            item.output = ""
    elif not item.question or item.question.isspace():
        raise RowError("the question is empty")
