"""What `analyze` is given, as files to read or as a table of documents."""

import os
from collections.abc import Callable, Iterable
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec_tasks.compute.arrays import Array
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.query.inputs import Text, column_of, each_text
from wordvec_tasks.stages.ingest.documents import documents_table
from wordvec_tasks.stages.ingest.fields import SAMPLE_RECORDS, choose_field
from wordvec_tasks.stages.ingest.parts import SCHEMA
from wordvec_tasks.stages.ingest.reading import Reading
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.ingest.sources import Source

_IN_MEMORY = "text"


def paths_or_documents(text: Any, settings: IngestSettings) -> list[PathLike[str]] | pa.Table:
    """A string is never taken for a path. Strings that all name files are refused, since that is surely a slip."""
    if isinstance(text, PathLike):
        return [text]
    is_like_ours = isinstance(text, pa.Table) and {"document", "text"} <= set(text.column_names)
    if is_like_ours and pa.types.is_integer(text["document"].type):
        return _numbered(text)
    if _names(text, os.path.isdir):
        raise _is_a_name(text, "folder")
    entries = iter(column_of(_text_column(text, settings) if hasattr(text, "columns") else text))
    paths: list[Any] = []
    for entry in entries:
        if not (isinstance(entry, PathLike) or _names(entry, os.path.isfile)):
            return _documents(chain(paths, [entry], entries))
        paths.append(entry)
    if names := [entry for entry in paths if isinstance(entry, str)]:
        raise _is_a_name(str(names[0]), "file")
    return paths or _documents([])


def _numbered(table: pa.Table) -> pa.Table:
    """Rows in a run with one number and source are one document. Tables that were joined repeat their numbers."""
    sources = table["source"].cast(pa.string()) if "source" in table.column_names else pa.repeat(_IN_MEMORY, len(table))
    sources = sources.fill_null(_IN_MEMORY)
    is_new = pc.or_(*(pc.not_equal(column[1:], column[:-1]) for column in (table["document"], sources)))
    numbers = np.r_[0, np.cumsum(is_new.fill_null(True))][: len(table)]
    return _table(numbers, table["text"].fill_null(""), sources)


def _names(entry: object, exists: Callable[[str], bool]) -> bool:
    return isinstance(entry, str) and exists(str(Path.home()) + entry[1:] if entry.startswith("~/") else entry)


def _is_a_name(name: str, kind: str) -> DataError:
    return DataError(f"{name!r} names a {kind}, but analyze takes a string as text. To read it, give Path({name!r}).")


def _documents(entries: Iterable[Any]) -> pa.Table:
    """With the columns that a release's documents have."""
    texts = (text for text in each_text(entries) if text is not None)
    if (first := next(texts, None)) is None:
        raise DataError("There is no text to analyze.")
    alike = chain([first], (_like(first, text) for text in texts))
    if isinstance(first, str):
        return documents_table(alike)  # type: ignore[arg-type]
    try:
        lists = pa.array(alike, pa.list_(pa.string()))
    except UnicodeEncodeError as error:
        raise DataError(f"The token {error.object!r:.40} holds half of a surrogate pair. Remove it.") from None
    sources = pa.repeat(_IN_MEMORY, len(lists))
    return _table(np.arange(len(lists)), pc.binary_join(lists, " "), sources).append_column("tokens", lists)


def _table(numbers: Array, texts: pa.Array, sources: pa.Array) -> pa.Table:
    return pa.table([numbers, sources.dictionary_encode(), texts], SCHEMA.names).cast(SCHEMA)


def _text_column(table: Any, settings: IngestSettings) -> Any:
    """It is chosen as in a CSV file."""
    names = {str(name): name for name in (table.column_names if isinstance(table, pa.Table) else table.columns)}
    samples = {label: list(map(_as_prose, np.asarray(table[name][:SAMPLE_RECORDS]))) for label, name in names.items()}
    if not names:
        raise DataError("There is no text to analyze.")
    reading = Reading("The table", 0, Source(_IN_MEMORY, "", 0, True), settings)
    try:
        return table[names[choose_field(samples, reading)]]
    except DataError:
        if settings.text_field:
            raise
        listed = ", ".join(map(repr, names.values()))
        raise DataError(f"Cannot tell which column holds the text ({listed}). Give it as table[NAME].") from None


def _as_prose(cell: object) -> str:
    if isinstance(cell, list | tuple | np.ndarray):
        return " ".join(map(str, cell))
    return cell if isinstance(cell, str) else ""


def _like(first: Text, text: Text) -> Text:
    if isinstance(text, str) != isinstance(first, str):
        raise DataError("Some texts are strings and others are lists of tokens. Give them all in one form.")
    return text
