"""Rows from Python: iterables and data frames."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tiebreak.inputs.chat import is_chat
from tiebreak.inputs.headers import unique_names
from tiebreak.inputs.rows import TEXT, Record, Row, RowError, Table
from tiebreak.review.errors import InputError
from tiebreak.review.items import Item


def read_objects(source: Any) -> tuple[str, Table]:
    """A name to show for the source, and its rows."""
    if hasattr(source, "itertuples"):  # pandas
        if any(name is not None and name not in source.columns for name in source.index.names):
            source = source.reset_index()
        return "data frame", _frame(source.columns, source.itertuples(index=False, name=None))
    if hasattr(source, "iter_rows") and hasattr(source, "columns"):  # polars
        return "data frame", _frame(source.columns, source.iter_rows())
    if not isinstance(source, Iterable) or isinstance(source, Mapping | bytes):
        raise InputError(
            f"Cannot read items from a {type(source).__name__}. "
            "Pass a path, a data frame, or a list of dicts or strings."
        )
    return "items", Table(_records(source), "item")


def as_row(value: object) -> Row | RowError:
    """A plain string, or a bare list of messages, is a row of one column."""
    if type(value) is dict:
        return value
    if isinstance(value, str):
        return {TEXT: value}
    if is_chat(value):
        return {"messages": value}
    return RowError("it is neither an object with named fields nor a string")


def _frame(columns: Iterable[object], rows: Iterable[tuple[Any, ...]]) -> Table:
    header = unique_names([str(column) for column in columns])
    records = (dict(zip(header, row, strict=True)) for row in rows)
    return Table(enumerate(records, 1), "row", header)


def _records(values: Iterable[object]) -> Iterator[Record]:
    holds_items = None
    for number, value in enumerate(values, 1):
        if holds_items is None:
            holds_items = isinstance(value, Item)
        if isinstance(value, Item) != holds_items:
            raise InputError(
                f"Item {number} differs in type from the first: pass only Items, or none."
            )
        if isinstance(value, Mapping):
            yield number, {str(key): part for key, part in value.items()}
        else:
            yield number, value if holds_items else as_row(value)
