"""A job's verdicts as a file to save."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import BinaryIO

from fastapi.responses import StreamingResponse

from tiebreak.client import Job
from tiebreak.reports.exports import MEDIA_TYPES, ExportFormat, export, export_chunks
from tiebreak.web.parameters import FilterQuery, filters_of

_CHUNK_BYTES = 2**16


class ExportQuery(FilterQuery):
    format: ExportFormat = "jsonl"


def download(job: Job, query: ExportQuery) -> StreamingResponse:
    content = (job.verdicts(**filters_of(query)), job.settings, job.metadata_columns)
    if query.format == "xlsx":
        chunks = _through_a_file(partial(export, *content, "xlsx"))
    else:
        chunks = export_chunks(*content, query.format)
    # Made before the reply starts, so that a mistake can still be refused in words.
    first = list(islice(chunks, 1))
    mark = "" if job.settings.mode == "live" else f"-{job.settings.mode}"
    return StreamingResponse(
        chain(first, chunks),
        media_type=MEDIA_TYPES[query.format],
        headers={"content-disposition": f'attachment; filename="{job.id}{mark}.{query.format}"'},
    )


def _through_a_file(write: Callable[[BinaryIO], None]) -> Iterator[bytes]:
    with TemporaryFile() as file:
        write(file)
        file.seek(0)
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")
