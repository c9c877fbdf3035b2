"""Parquet files whose bytes depend on their content alone."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wordvec_tasks.compute.arrays import Array

_OPTIONS = {"compression": "zstd", "compression_level": 1, "use_dictionary": False, "write_statistics": False}

UNCOMPRESSED = {"compression": "none", "compression_level": None}
"""For the files on the way from text to ids: even LZ4 would add a third to that time."""

ID_COLUMNS = {"column_encoding": "DELTA_BINARY_PACKED", "write_page_checksum": True, **UNCOMPRESSED}
"""Options for files of ids alone: half the size of plain integers, with checksums for readers that stream."""


def write_groups(path: Path, schema: pa.Schema, groups: Iterable[pa.Table], **options: Any) -> None:
    """Write each table as one row group, so that no more than one need be in memory. `options` are pyarrow's."""
    with pq.ParquetWriter(path, schema, **_OPTIONS | options) as writer:
        for group in groups:
            if group.num_rows:
                # Pages are cut where chunks end, and chunks may follow the worker count.
                writer.write_table(group.combine_chunks(), row_group_size=group.num_rows)


def write_table(path: Path, table: pa.Table, **options: Any) -> None:
    write_groups(path, table.schema, [table], **options)


def read_groups(path: Path, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, columns, use_threads=False)


def read_table(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    # `pq.read_table` would import the dataset machinery, and pandas with it.
    with pq.ParquetFile(path) as file:
        return file.read(columns, use_threads=False)


def to_numpy(column: pa.ChunkedArray) -> Array:
    """A column of numbers. Arrow's own `to_numpy` imports pandas, which takes longer than a whole query."""
    chunks = [np.from_dlpack(chunk) for chunk in column.chunks if len(chunk)]
    return chunks[0] if len(chunks) == 1 else np.concatenate([np.empty(0, np.int8), *chunks])
