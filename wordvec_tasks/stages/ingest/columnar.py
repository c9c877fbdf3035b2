"""Parquet and Arrow files to documents."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.fields import SAMPLE_RECORDS, choose_field, names_text
from wordvec_tasks.stages.ingest.reading import TOO_LONG, Reading
from wordvec_tasks.stages.ingest.records import read_records
from wordvec_tasks.stages.ingest.streams import END

Batches = Callable[[list[str]], Iterator[pa.RecordBatch]]
"""Reads these columns, from the first row on."""

_BATCH_BYTES = 4 << 20
_BATCH_ROWS = 4096


def read_columnar(file: IO[bytes], reading: Reading, charge: Callable[[int], None]) -> Iterator[bytes]:
    """`charge` is told of every byte unpacked."""
    reading.encoding = "utf-8"
    try:
        schema, batches = _open_parquet(file) if reading.format == "parquet" else _open_arrow(file)

        def checked(columns: list[str]) -> Iterator[pa.RecordBatch]:
            for batch in batches(columns):
                charge(batch.nbytes)
                batch.validate(full=True)
                yield batch

        yield from _read(schema, checked, reading)
    except DataError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        if getattr(error, "errno", None):
            raise
        problem = f"not readable {reading.format.title()} ({str(error).strip()})"
        raise DataError(f"{reading.name} is {problem}. Export it again.") from None


def _open_parquet(file: IO[bytes]) -> tuple[pa.Schema, Batches]:
    parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    metadata = parquet.metadata
    unpacked = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))

    def batches(columns: list[str]) -> Iterator[pa.RecordBatch]:
        missing = metadata.num_rows
        # One reader over all the row groups would keep what it has read until the end.
        for group in range(metadata.num_row_groups if missing else 0):
            for batch in parquet.iter_batches(_rows(metadata.num_rows, unpacked), [group], columns, use_threads=False):
                missing -= batch.num_rows
                yield batch
        if missing:
            raise ValueError("its pages do not hold the rows that its footer states")

    return parquet.schema_arrow, batches


def _open_arrow(file: IO[bytes]) -> tuple[pa.Schema, Batches]:
    def opened() -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        file.seek(0)
        has_footer = file.read(6) == b"ARROW1"
        file.seek(0)
        reader = pa.ipc.open_file(file) if has_footer else pa.ipc.open_stream(file)
        return reader.schema, map(reader.get_batch, range(reader.num_record_batches)) if has_footer else iter(reader)

    def batches(columns: list[str]) -> Iterator[pa.RecordBatch]:
        for batch in opened()[1]:
            rows = _rows(batch.num_rows, batch.nbytes)
            yield from (batch.select(columns).slice(start, rows) for start in range(0, batch.num_rows, rows))

    return opened()[0], batches


def _rows(rows: int, size: int) -> int:
    return max(1, min(_BATCH_ROWS, _BATCH_BYTES * rows // max(size, 1)))


def _read(schema: pa.Schema, batches: Batches, reading: Reading) -> Iterator[bytes]:
    given = reading.settings.text_field
    asked = [name for name in schema.names if names_text(name, given or "text")]
    textual = asked or [field.name for field in schema if "string" in str(field.type) or "binary" in str(field.type)]
    if any(pa.types.is_nested(schema.field(name).type) for name in textual):
        yield from read_records(chain.from_iterable(batch.to_pylist() for batch in batches(textual)), reading)
        return
    samples: dict[str, list[str]] = {name: [] for name in asked or schema.names}
    if len(asked) != 1:
        first = next(batches(textual or schema.names), None)
        if first is None:
            return
        for name in textual:
            cells = filter(None, first[name].slice(0, SAMPLE_RECORDS).to_pylist())
            samples[name] = [text for cell in cells if (text := _as_text(cell, reading))]
    reading.text_field = choose_field(samples, reading)
    row = 0
    for batch in batches([reading.text_field]):
        texts = _as_utf8(batch.column(0), row, reading)
        row += batch.num_rows
        if (pc.max(pc.binary_length(texts)).as_py() or 0) > limits.RECORD_BYTES:
            raise DataError(f"{reading.name}: {TOO_LONG}. Save so long a text as a plain text file.")
        nothing, end = (pa.scalar(value, pa.large_binary()) for value in (b"", END))
        ended = pc.binary_join_element_wise(texts, nothing, end, null_handling="replace", null_replacement="")
        _, offsets, data = ended.buffers()
        yield data[: memoryview(offsets).cast("q")[len(ended)]].to_pybytes() if len(ended) else b""


def _as_utf8(column: pa.Array, rows_before: int, reading: Reading) -> pa.Array:
    """Some writers store text as bytes, which are UTF-8 unless `ingest.encoding` says otherwise."""
    if "binary" not in str(column.type):
        return column.cast(pa.large_string()).cast(pa.large_binary())
    reading.encoding = reading.settings.encoding or "utf-8"
    texts = []
    for row, cell in enumerate(column.to_pylist(), rows_before + 1):
        if (text := _as_text(cell or b"", reading)) is None:
            reading.reject(f"row {row}", f"its bytes are not {reading.encoding}; ingest.encoding can name another")
        else:
            texts.append(text.encode())
    return pa.array(texts, pa.large_binary())


def _as_text(cell: object, reading: Reading) -> str | None:
    try:
        return cell.decode(reading.settings.encoding or "utf-8") if isinstance(cell, bytes) else str(cell)
    except UnicodeError:
        return None
