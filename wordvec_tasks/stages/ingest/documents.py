"""Tables of documents for notebooks, with no workspace and no Prefect."""

import warnings
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from os import PathLike
from typing import IO

import numpy as np
import pyarrow as pa

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest.listing import list_sources
from wordvec_tasks.stages.ingest.parts import SCHEMA, cut_batches
from wordvec_tasks.stages.ingest.reader import Reader
from wordvec_tasks.stages.ingest.remote import open_remote
from wordvec_tasks.stages.ingest.rows import cut_rows
from wordvec_tasks.stages.ingest.settings import IngestSettings, require_table_settings_used
from wordvec_tasks.stages.ingest.sources import Source
from wordvec_tasks.stages.ingest.streams import END

Entry = str | PathLike[str]

_IN_MEMORY = "text"


def read_documents(sources: Entry | Sequence[Entry], settings: IngestSettings = IngestSettings()) -> pa.Table:
    """Files, folders, globs or URLs as one table of `document`, `source` and `text`. Warns of what it skips."""
    settings = IngestSettings.model_validate(dict(settings) | {"sources": sources})
    reader = Reader(settings)

    def runs() -> Iterable[tuple[str, bytes]]:
        for source in list_sources(settings)[0]:
            with open_source(source, settings) as file:
                yield from ((reading.name, run) for reading, run in reader.read(source, file))

    table = _table_of(runs())
    require_table_settings_used(settings, ((reading.name, reading.format) for reading in reader.readings))
    if reader.skipped:
        warnings.warn(
            "Skipped {name}: {reason} ({0} listed in all)".format(len(reader.skipped), **reader.skipped[0]),
            stacklevel=2,
        )
    return table


def documents_table(texts: str | Iterable[str]) -> pa.Table:
    """The same table from strings, each of which is one document."""

    def runs() -> Iterable[bytes]:
        for number, text in enumerate([texts] if isinstance(texts, str) else texts):
            if not isinstance(text, str):
                raise DataError(f"Text {number} is {type(text).__name__}, not str. Convert it, or leave it out.")
            try:
                yield text.encode() + END
            except UnicodeEncodeError as error:
                raise DataError(f"Text {number} holds half of a surrogate pair at {error.start}. Remove it.") from None

    return _table_of((_IN_MEMORY, run) for run in cut_rows(runs(), "The text"))


def open_source(source: Source, settings: IngestSettings) -> AbstractContextManager[IO[bytes]]:
    if source.remote:
        return open_remote(source, settings)
    try:
        return open(source.location, "rb")  # noqa: PTH123, as a Path costs more than reading a small file
    except (FileNotFoundError, PermissionError) as error:
        raise DataError(f"{source.name}: {error.strerror}. Allow reading, or add it to ingest.exclude.") from None


def _table_of(runs: Iterable[tuple[str, bytes]]) -> pa.Table:
    tables, first, begun = [SCHEMA.empty_table()], 0, False
    for batch in cut_batches(runs):
        table, counts, _ = batch.table(batch.owners, keep_blank=begun)
        tables.append(table.set_column(0, SCHEMA.field(0), pa.array(table["document"].to_numpy() + np.int32(first))))
        begun = batch.is_unfinished and table.num_rows > 0
        first += 0 if batch.is_unfinished else sum(counts)
    return pa.concat_tables(tables).unify_dictionaries()
