"""Working out from its first rows how a CSV or TSV file is laid out: delimiter, quoting, titles and header."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from statistics import median_high
from typing import Any

from wordvec_tasks.stages.ingest.fields import SAMPLE_RECORDS, names_text

Row = list[str]

_DELIMITERS = {"csv": ",;\t|", "tsv": "\t,;|"}
_NO_DELIMITER = "\x1f"
_TITLE_ROWS = 20
_HINT = re.compile(r'"?sep=(.)"?\n')
_DATA_CELL = re.compile(r"[-+]?\d[\d.,:/ -]*$|(\S+\s+){4}\S|.*[\u3400-\u9fff].{8}|.*\w[.!。！]$")
_BARE_QUOTE = re.compile(r'(?:^|\t)[^"\t\n]+"(?!")[^\t\n]|(?:^|\t)"[^"\t\n]*"[^"\t\n]', re.MULTILINE)


@dataclass(frozen=True)
class Layout:
    dialect: dict[str, Any]
    """Arguments for `csv.reader`."""
    has_hint: bool
    """Whether the first line is Excel's `sep=;`."""
    titles: int
    """How many rows above the table hold anything."""
    header: Row
    """Empty if the table starts with data."""
    samples: dict[str, list[str]]
    """The first cells of every column, by its name."""


def find_layout(text: str, format: str, text_field: str | None) -> Layout:
    hint = _HINT.match(text)
    text = text[hint.end() :] if hint else text
    dialect, rows = _find_dialect(text, hint[1] if hint else _DELIMITERS[format], text_field)
    titles, header = _find_header(rows, text_field) if rows else (0, [])
    data = rows[titles + bool(header) :]
    names = _column_names(header or [""] * _usual_width(data))
    samples = {name: [row[index] for row in data if index < len(row)] for index, name in enumerate(names)}
    return Layout(dialect | {"skipinitialspace": len(names) > 1}, bool(hint), titles, header, samples)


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
        return dialect, list(islice(filter(is_filled, csv.reader(io.StringIO(text), **dialect)), SAMPLE_RECORDS))

    def merit(candidate: tuple[dict[str, Any], list[Row]]) -> tuple[bool, float]:
        rows = candidate[1]
        width = _usual_width(rows)
        named = any(len(row) > 1 and _names_text(row, given) for row in rows[:_TITLE_ROWS])
        return named and width > 1, sum(len(row) == width > 1 for row in rows) / max(len(rows), 1)

    present = [delimiter for delimiter in delimiters if delimiter in text or delimiter == delimiters[0]]
    best = max(map(attempt, present), key=merit)
    is_prose = len(delimiters) > 1 and not merit(best)[0] and _is_punctuation(best[0]["delimiter"], text, best[1])
    return attempt(_NO_DELIMITER) if is_prose else best


def _is_punctuation(delimiter: str, text: str, rows: list[Row]) -> bool:
    """Whether the rows are unquoted sentences: they begin with several words, and a space follows each delimiter."""
    spaced = delimiter in ",;" and not re.search(rf'{delimiter}[^ \d]|"{delimiter}|\D{delimiter}\d', text)
    return spaced and _usual_width(rows) > 1 and 2 * sum(" " in row[0].strip() for row in rows) > len(rows)


def _find_header(rows: list[Row], given: str | None) -> tuple[int, Row]:
    """How many title rows lie above the table, and its header, which is empty if the first row is data."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    start = 0
    if _usual_width(rows) > 1:
        # A title fills the first cell alone, or far fewer cells than the rows below do.
        usual = median_high(filled)
        start = next(
            (i for i, row in enumerate(rows[:_TITLE_ROWS]) if is_filled(row[1:]) and 2 * filled[i] >= usual), 0
        )
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        if _names_text(row, given) and not _holds_data(row, given):
            # Further down, a word such as "comment" may be a value, unless only slighter rows lie above it.
            lone = len(row) == 1 and _usual_width(rows[index:]) == 1 and names_text(row[0], given or "text")
            if index in (0, start) or lone or max(filled[:index]) < filled[index]:
                return index, row
    # A note such as "Exported, today" is slighter than the header below it.
    is_note = len(rows) > start + 2 and rows[start][0] and 1 < filled[start] < filled[start + 1]
    if is_note and not _holds_data(rows[start + 1], given):
        start += 1
    header = rows[start]
    if header == ["", *map(str, range(len(header) - 1))]:
        # This is how pandas heads columns that have no names.
        return start, [""] * len(header)
    below = (row for row in rows[start + 1 :] if row != header)
    recurs = any(cell and cell == other for row in below for cell, other in zip(header, row, strict=False))
    # Better a header read as a document than a document lost as a header.
    is_phrase = len(header) == 1 and len(header[0].split()) > 1
    return (0, []) if recurs or is_phrase or _holds_data(header, given) else (start, header)


def _names_text(row: Row, given: str | None) -> bool:
    return any(names_text(cell, given) or names_text(cell, None) for cell in row if not cell.isdigit())


def _holds_data(row: Row, given: str | None) -> bool:
    if any(cell.endswith("\n") for cell in row):
        return True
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


def is_filled(row: Row) -> bool:
    return any(map(str.strip, row))
