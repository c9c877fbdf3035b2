"""CSV and TSV files to documents, as spreadsheets and scripts write them."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from wordvec_tasks.core.decoding import BLOCK_BYTES
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.fields import choose_field, prose_in
from wordvec_tasks.stages.ingest.layout import Layout, Row, find_layout, is_filled, with_doubled_quotes
from wordvec_tasks.stages.ingest.reading import TOO_LONG, Reading
from wordvec_tasks.stages.ingest.streams import END, whole_lines
from wordvec_tasks.stages.ingest.unpacking import suffix_of

_SUFFIXES = ("csv", "tsv", "tab")

csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))


def read_delimited(head: bytes, blocks: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    layout = find_layout(head.decode(errors="ignore"), reading.format, reading.settings)
    if not any(layout.samples.values()) and len(head) < BLOCK_BYTES:
        return
    reading.text_field = choose_field(layout.samples, reading)
    column, width = list(layout.samples).index(reading.text_field), len(layout.samples)
    reading.dropped["title_row"] += layout.titles
    run: list[bytes] = []
    size, header = 0, layout.header if width > 1 else None
    # A text file that only looks like a table may have a title, or go on in prose.
    is_guess = not (layout.header or reading.settings.describes_tables or suffix_of(reading.name) in _SUFFIXES)
    rows = _Rows(blocks, layout, reading)
    for row in rows:
        if len(row) != width:
            if width == 1:
                # A lone column needs no quotes round its commas.
                row = [layout.delimiter.join(row)]
            elif is_filled(row[width:]):
                problem = (
                    f"{len(row)} cells, not {width}; quote a cell that holds the delimiter, or set ingest.delimiter"
                )
                reading.reject(f"line {rows.line}", problem)
                continue
            elif len(row) <= column and is_guess and prose_in([row[-1]]):
                row = [row[-1]] * width
            elif len(row) <= column:
                reading.dropped["no_text_field" if is_filled(row) else "empty"] += 1
                continue
        if row == header:
            reading.dropped["repeated_header"] += 1
            continue
        run.append(cell := row[column].encode())
        if (size := size + len(cell) + 1) >= BLOCK_BYTES:
            yield END.join([*run, b""])
            run, size = [], 0
    yield END.join([*run, b""])


class _Rows:
    """The rows below the header. A row that does not parse is tried in the other ways of quoting, by itself."""

    def __init__(self, blocks: Iterable[bytes], layout: Layout, reading: Reading) -> None:
        self.line = layout.lines_above
        """The line that the last row starts on."""
        self._layout, self._reading, self._width = layout, reading, len(layout.samples)
        self._lines = islice(
            chain.from_iterable(map(self._split, whole_lines(blocks, limits.RECORD_BYTES))), self.line, None
        )
        self._ahead: list[str] = []
        """Lines that were read for an open quote and given back, the next one last."""

    def __iter__(self) -> Iterator[Row]:
        delimiter, ahead, lines = self._layout.delimiter, self._ahead, self._lines
        is_quoted, trims, spaced = self._layout.is_quoted, self._width > 1, f"{delimiter} "
        has_backslashes = self._layout.has_backslashes
        one_line: list[str] = []
        parser = self._parser(iter(one_line.pop, None))
        while line := ahead.pop() if ahead else next(lines, ""):
            self.line += 1
            if not is_quoted or '"' not in line:
                row = line[:-1].split(delimiter)
                yield [cell.lstrip(" ") for cell in row] if trims and (line[0] == " " or spaced in line) else row
                continue
            one_line.append(with_doubled_quotes(line) if has_backslashes else line)
            try:
                row = next(parser)
            except (csv.Error, IndexError):
                row = []
            if 0 < len(row) <= self._width:
                yield row
            else:
                yield from self._hard_row(line)

    def _hard_row(self, first: str) -> Iterator[Row]:
        taken = [first]
        for has_backslashes in (self._layout.has_backslashes, not self._layout.has_backslashes):
            self._ahead += reversed(taken[1:])
            del taken[1:]
            lines = chain([first], self._continued(taken))
            try:
                row = next(self._parser(map(with_doubled_quotes, lines) if has_backslashes else lines))
            except csv.Error as error:
                problem = str(error)
                continue
            if len(row) <= self._width or has_backslashes or not any('\\"' in line for line in taken):
                yield row
                self.line += len(taken) - 1
                return
        self._ahead += reversed(taken[1:])
        if self._layout.delimiter == "\t":
            # Many TSV files quote nothing, and their first quotation mark may come late.
            yield first[:-1].split("\t")
        else:
            self._reading.reject(f"line {self.line}", f"a quoted cell is malformed or never closed ({problem})")

    def _continued(self, taken: list[str]) -> Iterator[str]:
        """The further lines of a row, while a quote is open. In TSV, two whole rows are never one."""
        tabs = self._width - 1
        is_whole = self._layout.delimiter == "\t" and taken[0].count("\t") == tabs > 0
        length = 0
        while line := self._ahead.pop() if self._ahead else next(self._lines, ""):
            taken.append(line)
            if is_whole and line.count("\t") == tabs:
                return
            if (length := length + len(line)) > limits.RECORD_BYTES:
                raise self._too_long()
            yield line
        self._reading.resumable = False

    def _parser(self, lines: Iterable[str]) -> Iterator[Row]:
        # Strictly, or a stray quote would swallow the rows after it in silence.
        return csv.reader(lines, delimiter=self._layout.delimiter, skipinitialspace=self._width > 1, strict=True)

    def _split(self, block: bytes | None) -> Iterable[str]:
        if block is None:
            raise self._too_long()
        return map(bytes.decode, block.splitlines(keepends=True))

    def _too_long(self) -> DataError:
        return DataError(f"{self._reading.name}, line {self.line}: {TOO_LONG}. Look for a quote that is never closed.")
