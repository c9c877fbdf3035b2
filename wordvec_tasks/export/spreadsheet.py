"""Tables that go to a spreadsheet and come back from one."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wordvec_tasks.core.decoding import NotTextError, read_text
from wordvec_tasks.core.errors import DataError

_DELIMITERS = ",;\t"
_FORMULA = r"""['"\s]*[=+\-@＝＋－＠]"""
_VALUE = r"'*(?:[^\w';]*\d|(?:true|false)$|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[^\w;]?\d)"
# A spreadsheet whose own delimiter is the semicolon starts a cell after each one, whatever the quotes say.
_ACTIVE, _GUARDED = (
    re.compile(rf"(?:^|(?<=;)){mark}(?={_FORMULA})|^{mark}(?={_VALUE})", re.IGNORECASE) for mark in ("", "'")
)


def as_text(cell: str) -> str:
    """With an apostrophe wherever a spreadsheet would otherwise take the text for a formula, a number or a date."""
    return _ACTIVE.sub("'", cell)


def from_text(cell: str) -> str:
    """Undo `as_text`. Some spreadsheets have done so already."""
    return _GUARDED.sub("", cell)


@dataclass
class Sheet:
    columns: list[str]
    """In lower case."""
    rows: dict[int, dict[str, str]]
    """By their number in the spreadsheet."""
    delimiter: str = ","


def read_sheet(path: Path, required: Sequence[str]) -> Sheet:
    """The first row names the columns, in any order. The delimiter is the one that yields the `required` ones."""
    try:
        text = re.sub(r'(?i)\A"?sep=."?[\r\n]+', "", read_text(path))
    except NotTextError:
        raise DataError(f"{path} is not text. Save the spreadsheet as CSV.") from None
    if not text.strip():
        return Sheet(list(required), {})
    for delimiter in _DELIMITERS:
        lines = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
        filled = ((number, cells) for number, cells in enumerate(lines, 1) if "".join(cells).strip())
        is_right = False
        try:
            header = [cell.strip().lower() for cell in next(filled, (0, [""]))[1]]
            if is_right := set(required) <= set(header):
                return _sheet(header, dict(filled), delimiter)
        except csv.Error as error:
            if is_right:
                raise DataError(f"{path}, line {lines.line_num}: {error}. Check the quotation marks there.") from None
    raise DataError(
        f"{path}: the first row must name the columns {', '.join(required)}. Fix it, or choose another file."
    )


def write_sheet(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]], delimiter: str) -> None:
    # Without a byte-order mark, Excel does not read the file as UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(columns)
        writer.writerows(rows)


def _sheet(header: list[str], lines: dict[int, list[str]], delimiter: str) -> Sheet:
    """People also write beside the table, where the columns have no names."""
    width = max(map(len, [header, *lines.values()]))
    columns: list[str] = []
    for number, name in enumerate(header + [""] * (width - len(header)), 1):
        columns.append(name if name and name not in columns else f"column {number}")
    rows = {
        number: {name: cell for name, cell in zip(columns, map(str.strip, cells), strict=False) if cell}
        for number, cells in lines.items()
    }
    return Sheet(columns, rows, delimiter)
