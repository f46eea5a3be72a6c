"""Verdicts as a pandas DataFrame, with the columns of the CSV export."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from tiebreak.models.verdicts import VerdictRow
from tiebreak.reports.columns import Columns
from tiebreak.review.errors import InputError
from tiebreak.review.settings import JobSettings

if TYPE_CHECKING:
    import pandas

# Whatever the rows hold, so that an item without a verdict changes no column's type.
_TYPES = {
    "confidence": "float64",
    "passed": "boolean",
    "quality_score": "Int64",
    "input_tokens": "int64",
    "output_tokens": "int64",
    "cost_usd": "float64",
    "disagreed": "boolean",
}


def to_dataframe(
    rows: Iterable[VerdictRow], settings: JobSettings, metadata_columns: Sequence[str]
) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError:
        raise InputError("A DataFrame needs pandas. Install it: pip install pandas") from None
    columns = Columns(settings, metadata_columns)
    frame = pandas.DataFrame(map(columns.values, rows), columns=columns.names, dtype=object)
    typed = frame.infer_objects().astype(_TYPES)
    # pandas makes floats of whole numbers beside a gap, which would round the user's long ids.
    for name in columns.names[len(columns.names) - len(metadata_columns) :]:
        if frame[name].hasnans and pandas.api.types.infer_dtype(frame[name]) == "integer":
            typed[name] = frame[name]
    return typed
