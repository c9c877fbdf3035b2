"""CSV and TSV files to documents, as spreadsheets and scripts write them."""

import csv
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from wordvec_tasks.core.decoding import BLOCK_BYTES
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.fields import choose_field
from wordvec_tasks.stages.ingest.layout import Layout, Row, find_layout, is_filled
from wordvec_tasks.stages.ingest.reading import TOO_LONG, Reading
from wordvec_tasks.stages.ingest.streams import END, whole_lines

csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))


def read_delimited(head: bytes, blocks: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    layout = find_layout(head.decode(errors="ignore"), reading.format, reading.settings.text_field)
    if not any(layout.samples.values()) and len(head) < BLOCK_BYTES:
        return
    reading.text_field = choose_field(layout.samples, reading)
    column, width = list(layout.samples).index(reading.text_field), len(layout.samples)
    reading.dropped["title_row"] += layout.titles
    run = bytearray()
    for line, row in _rows(blocks, layout, reading):
        if width == 1:
            # A lone column needs no quotes round its commas.
            row = [layout.dialect["delimiter"].join(row)]
        if len(row) > width and is_filled(row[width:]):
            reading.reject(f"line {line}", f"{len(row)} cells, not {width}; a cell with the delimiter needs quotes")
        elif len(row) <= column:
            reading.dropped["no_text_field" if is_filled(row) else "empty"] += 1
        elif width > 1 and row == layout.header:
            reading.dropped["repeated_header"] += 1
        else:
            run += row[column].encode()
            run += END
            if len(run) >= BLOCK_BYTES:
                yield bytes(run)
                run.clear()
    yield bytes(run)


def _rows(blocks: Iterable[bytes], layout: Layout, reading: Reading) -> Iterator[tuple[int, Row]]:
    """The rows below the header, each with the line that it starts on."""
    line = 1
    lines = islice(chain.from_iterable(_lines(blocks, reading.name, lambda: line)), layout.has_hint, None)
    # Titles and the header are read leniently, as they were when the layout was found.
    lenient = csv.reader(lines, **layout.dialect)
    list(islice(filter(is_filled, lenient), layout.titles + bool(layout.header)))
    above = layout.has_hint + lenient.line_num
    # Strictly, or a stray quote would swallow the rows after it in silence.
    strict = csv.reader(lines, strict=True, **layout.dialect)
    while True:
        line = above + strict.line_num + 1
        try:
            yield line, next(strict)
        except StopIteration:
            return
        except csv.Error as error:
            last = above + strict.line_num
            place = f"line {line}" if last == line else f"lines {line} to {last}"
            reading.reject(place, f"a quoted cell is malformed or never closed ({error})")


def _lines(blocks: Iterable[bytes], name: str, record_start: Callable[[], int]) -> Iterator[Iterable[str]]:
    """The lines of each block, for as long as no record outgrows the limit."""
    start, length = 0, 0
    for block in whole_lines(blocks, limits.RECORD_BYTES):
        if start != record_start():
            start, length = record_start(), 0
        if block is None or (length := length + len(block)) > limits.RECORD_BYTES:
            raise DataError(f"{name}, line {start}: {TOO_LONG}. Look for a quote that is never closed.")
        yield map(bytes.decode, block.splitlines(keepends=True))
