"""CSV and TSV files to documents, as spreadsheets and scripts write them."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from wordvec_tasks.core.decoding import BLOCK_BYTES
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.fields import choose_field, holds_codes, prose_in
from wordvec_tasks.stages.ingest.layout import NUMBER, Layout, Row, find_layout, is_filled, with_doubled_quotes
from wordvec_tasks.stages.ingest.reading import TOO_LONG, Reading
from wordvec_tasks.stages.ingest.streams import run_of, whole_lines
from wordvec_tasks.stages.ingest.unpacking import suffix_of

if TYPE_CHECKING:
    from _csv import Reader

_SUFFIXES = ("csv", "tsv", "tab")
_JOINED = (
    "a quotation mark opens a cell that takes in the next lines, which look like rows; set ingest.multiline = true "
    "if they are one cell, or false if the mark is text"
)

csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))


def read_delimited(head: bytes, blocks: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    layout = find_layout(head.decode(errors="ignore"), reading.format, reading.settings)
    if not any(layout.samples.values()) and len(head) < BLOCK_BYTES:
        return
    # Nothing says that this file is a table. It may be a dialogue, have a title, or go on in prose.
    is_guess = not (layout.header or reading.settings.describes_tables or suffix_of(reading.name) in _SUFFIXES)
    worded = [name for name, cells in layout.samples.items() if not holds_codes(cells)] if is_guess else []
    if len(worded) > 1:
        raise DataError(
            f"{reading.name} has tabs but no header, and columns {', '.join(worded)} hold words, which may be labels "
            'or text. Name one column in ingest.text_field, or set ingest.document = "line" to read whole lines.'
        )
    reading.text_field = worded[0] if worded else choose_field(layout.samples, reading)
    if layout.titles:
        reading.dropped["title_row"] += layout.titles
    yield from map(run_of, _Column(blocks, layout, reading, is_guess))


class _Column:
    """The text's cells, block by block. A row that is in any way unusual is parsed again by itself."""

    def __init__(self, blocks: Iterable[bytes], layout: Layout, reading: Reading, is_guess: bool) -> None:
        self._blocks = whole_lines(blocks, limits.RECORD_BYTES)
        self._layout, self._reading, self._is_guess = layout, reading, is_guess
        self._column, self._width = list(layout.samples).index(reading.text_field or ""), len(layout.samples)
        self._lines: list[str] = []
        self._lines_before = 0
        self._at = layout.lines_above
        """Where in `_lines` the next row starts."""

    def __iter__(self) -> Iterator[list[str]]:
        while self._at < len(self._lines) or self._read_block():
            cells: list[str] = []
            end = len(self._lines)
            while (at := self._take_usual_rows(cells, end)) < end:
                row, length = self._hard_row()
                cells += self._cell_of(row) if row is not None else []
                self._at = at + length
            yield cells
            done = min(self._at, len(self._lines))
            del self._lines[:done]
            self._at, self._lines_before = self._at - done, self._lines_before + done

    def _take_usual_rows(self, cells: list[str], end: int) -> int:
        column, width, start, before, done = self._column, self._width, self._at, len(cells), 0
        header = self._layout.header if width > 1 else None
        parser = self._parser(map(self._lines.__getitem__, range(start, end)), self._layout.has_backslashes)
        with suppress(csv.Error):
            for row in parser:
                if len(row) != width or row == header:
                    break
                read = parser.line_num
                if read > done + 1 and self._may_be_rows(self._lines[start + done : start + read], row):
                    break
                cells.append(row[column])
                done = read
        self._at += done
        if self._is_guess:
            self._reading.dropped["other_cell"] += (len(cells) - before) * (width - 1)
        return self._at

    def _may_be_rows(self, lines: list[str], row: Row) -> bool:
        delimiter, multiline = self._layout.delimiter, self._reading.settings.multiline
        return multiline is False or (not multiline and (delimiter == "\t" or _look_like_rows(lines, row, delimiter)))

    def _hard_row(self) -> tuple[Row | None, int]:
        """The next row, in either way of quoting, and its number of lines. None if it was rejected."""
        delimiter, multiline = self._layout.delimiter, self._reading.settings.multiline
        for has_backslashes in (self._layout.has_backslashes, not self._layout.has_backslashes):
            lines: list[str] = []
            try:
                row = next(self._parser(self._continued(lines), has_backslashes))
            except csv.Error as error:
                problem = f"a quoted cell is malformed or never closed ({error})"
                continue
            if len(lines) > 1 and multiline is None and _look_like_rows(lines, row, delimiter):
                problem = _JOINED
                break
            if len(row) <= self._width or has_backslashes or not any('\\"' in line for line in lines):
                return row, len(lines)
        if delimiter == "\t" or multiline is False:
            # Many TSV files quote nothing, and their first quotation mark may come late.
            return lines[0][:-1].split(delimiter), 1
        self._reading.reject(self._place(), problem)
        return None, 1

    def _cell_of(self, row: Row) -> list[str]:
        reading, column, width = self._reading, self._column, self._width
        if width == 1:
            # A lone column needs no quotes round its commas.
            return [self._layout.delimiter.join(row)]
        if is_filled(row[width:]):
            advice = "quote a cell that holds the delimiter, or set ingest.delimiter"
            reading.reject(self._place(), f"{len(row)} cells, not {width}; {advice}")
        elif row and row == self._layout.header:
            reading.dropped["repeated_header"] += 1
        elif len(row) > column or (self._is_guess and prose_in(row[-1:])):
            if self._is_guess:
                reading.dropped["other_cell"] += len(row) - 1
            return row[: column + 1][-1:]
        else:
            reading.dropped["no_text_field" if is_filled(row) else "empty"] += 1
        return []

    def _continued(self, taken: list[str]) -> Iterator[str]:
        """The lines of the next row, for as long as a quote is open. In TSV, two whole rows are never one."""
        multiline, tabs, length = self._reading.settings.multiline, self._width - 1, 0
        is_whole = not multiline and self._layout.delimiter == "\t" and self._lines[self._at].count("\t") == tabs > 0
        while (at := self._at + len(taken)) < len(self._lines) or self._read_block():
            line = self._lines[at]
            if taken and (multiline is False or (is_whole and line.count("\t") == tabs)):
                return
            if (length := length + len(line)) > limits.RECORD_BYTES:
                raise self._too_long()
            taken.append(line)
            yield line
        self._reading.resumable = False

    def _parser(self, lines: Iterable[str], has_backslashes: bool) -> "Reader":
        # Strictly, or a stray quote would swallow the rows after it in silence.
        return csv.reader(
            map(with_doubled_quotes, lines) if has_backslashes and self._layout.is_quoted else lines,
            delimiter=self._layout.delimiter,
            quoting=csv.QUOTE_MINIMAL if self._layout.is_quoted else csv.QUOTE_NONE,
            skipinitialspace=self._width > 1,
            strict=True,
        )

    def _read_block(self) -> bool:
        if (block := next(self._blocks, b"")) is None:
            raise self._too_long()
        self._lines += map(bytes.decode, io.BytesIO(block))
        return bool(block)

    def _place(self) -> str:
        return f"line {self._lines_before + self._at + 1}"

    def _too_long(self) -> DataError:
        return DataError(f"{self._reading.name}, {self._place()}: {TOO_LONG}. Look for a quote that is never closed.")


def _look_like_rows(lines: list[str], row: Row, delimiter: str) -> bool:
    """Whether each line of this row has its cells, with numbers in the same columns. Prose spaces its commas."""
    if not 0 < lines[-1].count(delimiter) == len(row) - 1 <= lines[0].count(delimiter):
        return False
    if f"{delimiter} " in "".join(lines[1:]) and f'{delimiter} "' not in lines[0]:
        return False
    opened = next(index for index, cell in enumerate(row) if "\n" in cell)
    first, *others = (line[:-1].split(delimiter) for line in lines if line != "\n")
    # The first line may have more delimiters, in the cell that it opens or in quoted ones before it.
    first[: len(first) - len(row) + opened + 1] = row[: opened + 1]
    return all(
        len(cells) == len(row) and cells[opened].strip('"') and _numbers_agree(cells, row, opened)
        for cells in (first, *others)
    )


def _numbers_agree(cells: Row, row: Row, but: int) -> bool:
    pairs = (pair for index, pair in enumerate(zip(cells, row, strict=True)) if index != but and all(pair))
    return all(bool(NUMBER.match(cell.strip())) == bool(NUMBER.match(other.strip())) for cell, other in pairs)
