"""Parquet files to documents."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.fields import SAMPLE_RECORDS, choose_field, names_text, read_records
from wordvec_tasks.stages.ingest.reading import TOO_LONG, Reading
from wordvec_tasks.stages.ingest.streams import END

_BATCH_BYTES = 4 << 20
_BATCH_ROWS = 4096


def read_parquet(file: IO[bytes], reading: Reading, charge: Callable[[int], None]) -> Iterator[bytes]:
    """`charge` is told of every byte unpacked."""
    reading.format, reading.encoding = "parquet", "utf-8"
    try:
        parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        if parquet.metadata.num_rows:
            yield from _read(parquet, reading, charge)
    except DataError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        if getattr(error, "errno", None):
            raise
        raise DataError(f"{reading.name} is not readable Parquet ({str(error).strip()}). Export it again.") from None


def _read(parquet: pq.ParquetFile, reading: Reading, charge: Callable[[int], None]) -> Iterator[bytes]:
    metadata, schema, given = parquet.metadata, parquet.schema_arrow, reading.settings.text_field
    unpacked = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    rows = max(1, min(_BATCH_ROWS, _BATCH_BYTES * metadata.num_rows // max(unpacked, 1)))

    def batches(columns: list[str], size: int) -> Iterator[pa.RecordBatch]:
        missing = metadata.num_rows
        # One reader over all the row groups would keep what it has read until the end.
        for group in range(metadata.num_row_groups):
            for batch in parquet.iter_batches(size, [group], columns, use_threads=False):
                charge(batch.nbytes)
                batch.validate(full=True)
                missing -= batch.num_rows
                yield batch
        if missing:
            raise ValueError("its pages do not hold the rows that its footer states")

    asked = [name for name in schema.names if names_text(name, given or "text")]
    textual = asked or [field.name for field in schema if "string" in str(field.type)]
    if any(pa.types.is_nested(schema.field(name).type) for name in textual):
        yield from read_records(chain.from_iterable(batch.to_pylist() for batch in batches(textual, rows)), reading)
        return
    samples: dict[str, list[str]] = {name: [] for name in asked or schema.names}
    if textual and not asked:
        first = next(batches(textual, min(rows, SAMPLE_RECORDS)))
        samples |= {name: list(filter(None, values)) for name, values in first.to_pydict().items()}
    reading.text_field = choose_field(samples, reading)
    for batch in batches([reading.text_field], rows):
        texts = batch.column(0).cast(pa.large_string()).cast(pa.large_binary())
        if (pc.max(pc.binary_length(texts)).as_py() or 0) > limits.RECORD_BYTES:
            raise DataError(f"{reading.name}: {TOO_LONG}. Save so long a text as a plain text file.")
        nothing, end = (pa.scalar(value, pa.large_binary()) for value in (b"", END))
        ended = pc.binary_join_element_wise(texts, nothing, end, null_handling="replace", null_replacement="")
        _, offsets, data = ended.buffers()
        yield data[: memoryview(offsets).cast("q")[len(ended)]].to_pybytes()
