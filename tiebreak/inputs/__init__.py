"""Users' files, folders and Python objects into items."""

from tiebreak.inputs.dataset import Dataset, Source, read_items
from tiebreak.inputs.options import ROW_NUMBER, Format, InputOptions

__all__ = ["ROW_NUMBER", "Dataset", "Format", "InputOptions", "Source", "read_items"]
