"""What every format is read into, and the limits that hold for all of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

MAX_ID = 500
# The text that a model reads for one item: about a million tokens.
MAX_CHARACTERS = 4_000_000
# One line, cell or JSON value, with the columns that no model reads.
MAX_ROW = 32_000_000
MAX_DEPTH = 100
TOO_LONG = f"its text is past the limit of {MAX_CHARACTERS:,} characters; split it"

# The columns of a document. A plain string is a row with the second alone.
FILE, TEXT = "file", "text"

Row = dict[str, Any]


class RowError(Exception):
    """Why one row or file cannot become an item."""


# A row, or why it is unreadable, with its place: a number as the user's editor shows it, or a path.
Record = tuple[int | str, Any]


@dataclass
class Table:
    records: Iterator[Record]
    # What a place's number counts. Documents go by their paths.
    unit: str = "row"
    # Empty where each row names its own columns.
    header: Sequence[str] = ()

    @property
    def holds_documents(self) -> bool:
        return self.unit == FILE
