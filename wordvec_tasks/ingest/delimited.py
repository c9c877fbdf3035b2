"""CSV and TSV files to documents, as spreadsheets and scripts write them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from wordvec_tasks.errors import DataError
from wordvec_tasks.ingest import limits
from wordvec_tasks.ingest.decoding import BLOCK_BYTES
from wordvec_tasks.ingest.fields import SAMPLE_RECORDS, choose_field, names_text
from wordvec_tasks.ingest.reading import TOO_LONG, Reading
from wordvec_tasks.ingest.streams import END, whole_lines

Row = list[str]

_DELIMITERS = {"csv": ",;\t|", "tsv": "\t,;|"}
_TITLE_ROWS = 20
_HINT = re.compile(r'"?sep=(.)"?\n')
_DATA_CELL = re.compile(r"[-+]?\d[\d.,:/ -]*$|(\S+\s+){4}\S|.*[\u3400-\u9fff].{8}|.*\w[.!。！]$")
_BARE_QUOTE = re.compile(r'(?:^|\t)[^"\t\n]+"(?!")[^\t\n]|(?:^|\t)"[^"\t\n]*"[^"\t\n]', re.MULTILINE)

csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))


def read_delimited(head: bytes, blocks: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    text = head.decode(errors="ignore")
    hint = _HINT.match(text)
    text = text[hint.end() :] if hint else text
    given = reading.settings.text_field
    dialect, sample = _find_dialect(text, hint[1] if hint else _DELIMITERS[reading.format], given)
    if not sample:
        return
    above, header = _find_header(sample, given)
    data = sample[above + bool(header) :]
    width = len(header) or _usual_width(data)
    names = _column_names(header or [""] * width)
    samples = {name: [row[index] for row in data if index < len(row)] for index, name in enumerate(names)}
    reading.text_field = choose_field(samples, reading)
    column = names.index(reading.text_field)

    lines = chain.from_iterable(_line_blocks(blocks, reading))
    reader = csv.reader(lines, strict=True, **dialect)
    # Titles and the hint are read leniently, as they were in the sample.
    unread = above + bool(header)
    before = sum(1 for _ in islice(lines, bool(hint)))
    lenient = csv.reader(lines, **dialect)
    titles = sum(1 for _ in islice(filter(_is_filled, lenient), unread)) - bool(header)
    if titles:
        reading.dropped["title_row"] += titles
    before += lenient.line_num

    run = bytearray()
    while True:
        line = before + reader.line_num + 1
        try:
            row = next(reader)
        except StopIteration:
            break
        except csv.Error as error:
            lost = before + reader.line_num
            place = f"line {line}" if lost == line else f"lines {line} to {lost}"
            reading.reject(place, f"a quoted cell is malformed or never closed ({error})")
            continue
        if width == 1:
            # A lone column needs no quotes round its commas.
            row = [dialect["delimiter"].join(row)]
        if len(row) > width and _is_filled(row[width:]):
            reading.reject(
                f"line {line}", f"{len(row)} cells, not {width}; a cell that holds the delimiter needs quotes"
            )
        elif len(row) <= column:
            reading.dropped["no_text_field" if _is_filled(row) else "empty"] += 1
        elif width > 1 and row == header:
            reading.dropped["repeated_header"] += 1
        else:
            run += row[column].encode()
            run += END
            if len(run) >= BLOCK_BYTES:
                yield bytes(run)
                run.clear()
    yield bytes(run)


def _line_blocks(blocks: Iterable[bytes], reading: Reading) -> Iterator[Iterable[str]]:
    for block in whole_lines(blocks, limits.RECORD_BYTES):
        if block is None:
            raise DataError(f"{reading.name}: {TOO_LONG}. Save so long a text as a plain text file.")
        yield map(bytes.decode, block.splitlines(keepends=True))


def _find_dialect(text: str, delimiters: str, given: str | None) -> tuple[dict[str, Any], list[Row]]:
    """The delimiter that splits the first rows most evenly, and those rows. `csv.Sniffer` is misled by prose."""

    def attempt(delimiter: str) -> tuple[dict[str, Any], list[Row]]:
        # Many TSV files quote nothing, and their quotation marks are text.
        bare = delimiter == "\t" and _BARE_QUOTE.search(text) and not re.search(r'\w""|""\w', text)
        dialect: dict[str, Any] = {
            "delimiter": delimiter,
            "quoting": csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL,
            "skipinitialspace": True,
        }
        return dialect, list(islice(filter(_is_filled, csv.reader(io.StringIO(text), **dialect)), SAMPLE_RECORDS))

    def merit(candidate: tuple[dict[str, Any], list[Row]]) -> tuple[bool, float]:
        rows = candidate[1]
        width = _usual_width(rows)
        named = any(len(row) > 1 and _names_text(row, given) for row in rows[:_TITLE_ROWS])
        return named and width > 1, sum(len(row) == width > 1 for row in rows) / max(len(rows), 1)

    present = [delimiter for delimiter in delimiters if delimiter in text or delimiter == delimiters[0]]
    return max(map(attempt, present), key=merit)


def _find_header(rows: list[Row], given: str | None) -> tuple[int, Row]:
    """How many title rows lie above the table, and its header, which is empty if the first row is data."""
    first = rows[:_TITLE_ROWS]
    named = [index for index, row in enumerate(first) if _names_text(row, given) and not _holds_data(row, given)]
    used = _usual_width([[cell for cell in row if cell.strip()] for row in rows])
    # A title fills the first cell alone, or far fewer cells than the rows below do.
    wide = [i for i, row in enumerate(first) if _is_filled(row[1:]) and 2 * sum(map(bool, row)) >= used]
    start = wide[0] if wide and 2 * sum(len(row) > 1 for row in rows) >= len(rows) else 0
    for index in named:
        # Further down, a word such as "comment" may be a value; a header there has only short rows above it.
        if index == 0 or (len(rows[index]) > 1 and index <= start) or all(len(row) == 1 for row in rows[: index + 1]):
            return index, rows[index]
        if all(sum(map(bool, row)) < sum(map(bool, rows[index])) for row in rows[:index]):
            return index, rows[index]
    if _usual_width(rows) == 1:
        start = 0
    header, below = rows[start], rows[start + 1 :]
    recurs = any(
        cell and cell == other for row in below if row != header for cell, other in zip(header, row, strict=False)
    )
    if recurs or _holds_data(header, given):
        return (start if start and not any(_holds_data(row, None) for row in rows[:start]) else 0), []
    return start, header


def _names_text(row: Row, given: str | None) -> bool:
    return any(names_text(cell, given) or names_text(cell, None) for cell in row if not cell.isdigit())


def _holds_data(row: Row, given: str | None) -> bool:
    if any(names_text(cell, given or "text") for cell in row if not cell.isdigit()):
        return False
    return any(_DATA_CELL.match(cell.strip()[:200]) for cell in row)


def _column_names(header: Row) -> list[str]:
    """A column with no name, or a name already taken, goes by its number from 1."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = cell.strip() or str(number)
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)


def _usual_width(rows: list[Row]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=1)


def _is_filled(row: Row) -> bool:
    return any(map(str.strip, row))
