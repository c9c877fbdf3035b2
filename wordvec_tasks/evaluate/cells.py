"""Cutting a benchmark file into cells, whatever stands between them."""

import csv
import re
from collections import Counter
from typing import NamedTuple

_DELIMITERS = "\t;,| "
_SAMPLE_LINES = 50
_COMMENT = re.compile(r'"?(?:#|//|```|sep=.)')
_SECTION = re.compile(r'[\s",;]*:\s*(\w.*?)[\s",;]*')
_TRAILING_COMMENT = re.compile(r"\s#\s.*")
_NUMBER = re.compile(r"[-+−]?(?:\d+(?:[.,．]\d*)?|[.,．]\d+)(?:[eE][-+]?\d{1,2})?")

LONGEST_LINE = 10_000


class Row(NamedTuple):
    line: int
    section: str
    """The name on the last `: name` line above it."""
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_rows(lines: list[str]) -> list[Row]:
    """The lines that hold something, without comments."""
    found, section = [], ""
    for number, line in enumerate(lines, 1):
        if heading := ":" in line and _SECTION.fullmatch(line):
            section = heading[1]
        elif line.strip() and not _COMMENT.match(line.lstrip()):
            found.append((number, section, _TRAILING_COMMENT.sub("", line).replace("，", ",")))
    sample = [line for *_, line in found[:_SAMPLE_LINES]]
    delimiter = max(_DELIMITERS, key=lambda delimiter: _rows_alike(sample, delimiter))
    rows = (Row(number, section, _split(line, delimiter)) for number, section, line in found)
    return [row for row in rows if row.cells]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def to_number(cell: str) -> float:
    """A decimal comma is safe to read as a point: no one rates word pairs in thousands."""
    return float(cell.replace(",", ".").replace("．", ".").replace("−", "-"))


def _rows_alike(lines: list[str], delimiter: str) -> int:
    """How many lines this delimiter cuts into one pattern of words and numbers. `csv.Sniffer` is misled by titles."""
    rows = (_split(line, delimiter) for line in lines if delimiter in line or delimiter == " ")
    patterns = Counter(tuple(cell and is_number(cell) for cell in cells) for cells in rows)
    return max((count for cells, count in patterns.items() if len(cells) > 2 and cells.count(False) > 1), default=0)


def _split(line: str, delimiter: str) -> list[str]:
    line = " ".join(line.split()) if delimiter == " " else line
    # A line at a time, so that a stray quote cannot swallow the next.
    quoted = '"' in line and next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    cells = list(map(str.strip, quoted or line.split(delimiter)))
    while cells and not cells[-1]:
        cells.pop()
    return cells
