"""Parquet, a batch of rows at a time."""

from collections.abc import Iterator
from typing import IO

from tiebreak.inputs.rows import Row, Table
from tiebreak.review.errors import InputError

_BATCH_ROWS = 1024


def read_parquet(file: IO[bytes]) -> Table:
    return Table(enumerate(_rows(file), 1))


def _rows(file: IO[bytes]) -> Iterator[Row]:
    import pyarrow.parquet

    try:
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        # pandas saves an unnamed index as a column.
        names = [name for name in parquet.schema_arrow.names if not name.startswith("__index_")]
        for batch in parquet.iter_batches(_BATCH_ROWS, columns=names, use_threads=False):
            yield from batch.to_pylist()
    except (pyarrow.ArrowException, ValueError, OverflowError) as error:
        raise InputError(f"The Parquet file cannot be read: {error}") from None
