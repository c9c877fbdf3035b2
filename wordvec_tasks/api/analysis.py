"""A release from text in memory or from files, with no workspace and no Prefect."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec_tasks.api.on_demand import OnDemand
from wordvec_tasks.api.release import Release
from wordvec_tasks.api.scratch import Scratch
from wordvec_tasks.core.errors import DataError, SettingsError
from wordvec_tasks.query.inputs import Text, Texts, each_text
from wordvec_tasks.settings.load import preset_values, settings_from
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.stages.ingest.documents import documents_table
from wordvec_tasks.stages.ingest.fields import SAMPLE_RECORDS, choose_field
from wordvec_tasks.stages.ingest.parts import SCHEMA
from wordvec_tasks.stages.ingest.reading import Reading
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.ingest.sources import Source
from wordvec_tasks.stages.preprocess.tokenize import in_groups
from wordvec_tasks.store.parquet import UNCOMPRESSED, write_groups
from wordvec_tasks.store.store import Store

_AS_GIVEN = {
    "tokenizer": "whitespace",
    "lowercase": False,
    "sentences": False,
    "tags": "none",
    "remove": (),
    "simplify_chinese": False,
}
_IN_MEMORY = "text"


def analyze(
    text: Texts | PathLike[str] | Iterable[PathLike[str]] | pa.Table,
    preset: str | None = None,
    overrides: Mapping[str, object] | None = None,
) -> Release:
    """A release that belongs to no workspace. Each stage is built when it is first needed.

    `text` is a string, a string or a list of tokens for each document, a DataFrame or one of its columns, one `Path`
    or several, or a table from `read_documents`. `overrides` are settings such as `{"cooccurrence.window": 2}`.
    """
    base, given = preset_values(preset), overrides or {}
    settings, scratch = settings_from(base, given), Scratch()
    if isinstance(text, Iterator):
        # `Path.glob` gives an iterator too. One of texts is left to stream.
        head = list(islice(text, 1))
        text = [*head, *text] if head and isinstance(head[0], PathLike) else chain(head, text)
    if paths := _paths(text):
        reader = OnDemand.begin(scratch, settings_from(base, given, {"ingest.sources": paths}), [])
        if skipped := reader.manifest.statistics["skipped"]:
            warnings.warn(
                "Skipped {name}: {reason} ({0} listed in all)".format(len(skipped), **skipped[0]), stacklevel=2
            )
        return Release(reader)

    documents = _documents(text, settings.ingest)
    if "tokens" in documents.column_names:
        settings = settings_from(base, {"preprocess": _AS_GIVEN}, given)
        _require_no_rules(settings)
    groups = [group.cast(documents.schema) for group in in_groups(documents)]
    part = Store(scratch.folder).put(lambda path: write_groups(path, documents.schema, groups, **UNCOMPRESSED))
    return Release(OnDemand.begin(scratch, settings, [part]))


def _paths(text: object) -> list[PathLike[str]]:
    """The files to read, if `text` is made of paths. A string is never taken for one."""
    entries: Sequence[Any] = text if isinstance(text, list | tuple) else [text]
    if entries and all(isinstance(entry, str) and os.path.isfile(entry) for entry in entries):  # noqa: PTH113
        raise _is_a_name(entries[0], "file")
    if isinstance(text, str) and os.path.isdir(text):  # noqa: PTH112
        raise _is_a_name(text, "folder")
    return list(entries) if all(isinstance(entry, PathLike) for entry in entries) else []


def _is_a_name(name: str, kind: str) -> DataError:
    return DataError(f"{name!r} names a {kind}, but analyze takes a string as text. To read it, give Path({name!r}).")


def _documents(text: Any, settings: IngestSettings) -> pa.Table:
    """With the columns that a release's documents have."""
    if isinstance(text, pa.Table) and {"document", "text"} <= set(text.column_names):
        return _table(text["document"], text["text"], text["source"] if "source" in text.column_names else None)
    texts = each_text(_text_column(text, settings) if hasattr(text, "columns") else text)
    if (first := next((found for found in texts if found is not None), None)) is None:
        raise DataError("There is no text to analyze.")
    alike = chain([first], (_like(first, found) for found in texts if found is not None))
    if isinstance(first, str):
        return documents_table(alike)  # type: ignore[arg-type]
    lists = pa.array(alike, pa.list_(pa.string()))
    return _table(pa.array(np.arange(len(lists))), pc.binary_join(lists, " "), None).append_column("tokens", lists)


def _table(numbers: pa.Array, texts: pa.Array, sources: pa.Array | None) -> pa.Table:
    sources = pa.repeat(_IN_MEMORY, len(texts)) if sources is None else sources.cast(pa.string()).fill_null(_IN_MEMORY)
    return pa.table([numbers, sources.dictionary_encode(), texts], SCHEMA.names).cast(SCHEMA)


def _text_column(table: Any, settings: IngestSettings) -> Any:
    """It is chosen as in a CSV file."""
    names = {str(name): name for name in (table.column_names if isinstance(table, pa.Table) else table.columns)}
    samples = {label: list(map(_as_prose, np.asarray(table[name][:SAMPLE_RECORDS]))) for label, name in names.items()}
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


def _require_no_rules(settings: Settings) -> None:
    if changed := [name for name, value in _AS_GIVEN.items() if getattr(settings.preprocess, name) != value]:
        raise SettingsError(
            f"lists of tokens are kept as they are, so preprocess.{changed[0]} cannot apply; "
            "change the tokens first, or give strings"
        )
