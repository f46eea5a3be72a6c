"""How to read an input. Each option is a flag and a key of job.toml by the same name."""

from typing import Literal

from pydantic import field_validator

from tiebreak.review.settings import Frozen

# Given to `id`, it stands for the item's number, counted from 1.
ROW_NUMBER = "row"

Format = Literal["jsonl", "json", "csv", "tsv", "xlsx", "parquet", "lines", "document"]


class InputOptions(Frozen):
    question: str | None = None
    output: str | None = None
    prompt: str | None = None
    reference: str | None = None
    id: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    template: str | None = None
    skip_invalid: bool = False
    sheet: str | None = None
    encoding: str | None = None
    format: Format | None = None

    @field_validator("id", "context", mode="before")
    @classmethod
    def _accept_one_column(cls, columns: object) -> object:
        return (columns,) if isinstance(columns, str) else columns or ()

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"{encoding!r} is no known encoding; try utf-8 or cp1252") from None
        return encoding
