"""Working out from its first rows how a table is laid out: delimiter, quoting, titles and header."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

from wordvec_tasks.stages.ingest.fields import SAMPLE_RECORDS, names_text
from wordvec_tasks.stages.ingest.settings import IngestSettings

Row = list[str]

NO_DELIMITER = "\x1f"
_DELIMITERS = {"csv": ",;\t|", "tsv": "\t,;|"}
_TITLE_ROWS = 20
_ROWS_TO_SHOW_LABELS = 10
_HINT = re.compile(r'"?sep=(.)"?\n')
NUMBER = re.compile(r"[-+]?\d[\d.,:/ -]*$")
_SENTENCE = re.compile(r"(\S+\s+){4}\S|.*[\u3400-\u9fff].{8}|.*\w[.!。！]$")
_COLUMN_NAME = re.compile(
    r"(?!__label__)\w+_\w+$|([A-Z]\w* (?=[A-Z]))?(?i:id|label|class|category|sentiment|name|date|title|headline|"
    r"summary|description|question|answer|response|feedback|note|review|comment|sentence|text|tweet|message|utterance|"
    r"source|user|author)s?$|(标签|类别|标题|编号|日期|问题|答案|摘要|内容)$"
)
_BARE_QUOTE = re.compile(r'(?:^|\t)[^"\t\n]+"(?!")[^\t\n]|(?:^|\t)"[^"\t\n]*(?<!\\)"[^"\t\n]', re.MULTILINE)
_ESCAPE = re.compile(r'\\(["\\])')


@dataclass(frozen=True)
class Layout:
    delimiter: str
    is_quoted: bool
    """False for a TSV file whose quotation marks are all text."""
    has_backslashes: bool
    """Whether the first rows escape their quotation marks as Spark and MySQL do."""
    lines_above: int
    """How many lines lie above the data."""
    titles: int
    """How many rows above the table hold anything."""
    header: Row
    """Empty if the table starts with data."""
    samples: dict[str, list[str]]
    """The first cells of every column, by its name."""


def find_layout(text: str, format: str, settings: IngestSettings) -> Layout:
    hint = _HINT.match(text)
    text = text[hint.end() :] if hint else text
    has_backslashes = bool(re.search(r'\\"\w', text)) and not re.search(r'[^\\,;\t]""\w', text)
    chosen = settings.delimiter or (hint and hint[1])
    tables = {mark: _Table(text, mark, has_backslashes) for mark in chosen or _DELIMITERS[format] if mark in text}
    delimiter = max(tables, key=lambda mark: tables[mark].merit(settings), default=chosen or _DELIMITERS[format][0])
    table = tables.get(delimiter) or _Table(text, delimiter, has_backslashes)
    if not chosen and not table.merit(settings)[0] and _is_punctuation(delimiter, text, table.rows):
        delimiter, table = NO_DELIMITER, _Table(text, NO_DELIMITER, has_backslashes)
    titles, header = _find_header(table.rows, settings) if table.rows and settings.header is not False else (0, [])
    above = titles + bool(header)
    data = table.rows[above:]
    names = _column_names(header or [""] * usual_width(data))
    samples = {name: [row[index] for row in data if index < len(row)] for index, name in enumerate(names)}
    lines_above = bool(hint) + (table.ends[above - 1] if above else 0)
    return Layout(delimiter, table.is_quoted, has_backslashes, lines_above, titles, header, samples)


def with_doubled_quotes(text: str) -> str:
    """`csv`'s own `escapechar` would also drop the backslash of `\\n` and of a Windows path."""
    return _ESCAPE.sub(lambda escape: '""' if escape[1] == '"' else "\\", text)


class _Table:
    """The first rows as one delimiter splits them. `csv.Sniffer` is misled by prose."""

    def __init__(self, text: str, delimiter: str, has_backslashes: bool) -> None:
        self.is_quoted = delimiter != "\t" or not _BARE_QUOTE.search(text) or bool(re.search(r'\w""|""\w', text))
        lines = io.StringIO(with_doubled_quotes(text) if has_backslashes else text)
        quoting = csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True)  # type: ignore[arg-type,unused-ignore]
        found = [(row, reader.line_num) for row in islice(filter(is_filled, reader), SAMPLE_RECORDS)]
        self.rows, self.ends = [row for row, _ in found], [end for _, end in found]

    def merit(self, settings: IngestSettings) -> tuple[bool, float]:
        """Whether a row names the text's column, and how evenly the rows are split."""
        width = usual_width(self.rows)
        named = any(len(row) > 1 and _names_text(row, settings.text_field) for row in self.rows[:_TITLE_ROWS])
        return named and width > 1, sum(len(row) == width > 1 for row in self.rows) / max(len(self.rows), 1)


def _is_punctuation(delimiter: str, text: str, rows: list[Row]) -> bool:
    """Whether the rows are unquoted sentences: they begin with several words, and a space follows each delimiter."""
    spaced = delimiter in ",;" and not re.search(rf'{delimiter}[^ \d]|"{delimiter}|\D{delimiter}\d', text)
    return spaced and usual_width(rows) > 1 and 2 * sum(" " in row[0].strip() for row in rows) > len(rows)


def _find_header(rows: list[Row], settings: IngestSettings) -> tuple[int, Row]:
    """How many title rows lie above the table, and its header, which is empty if the first row is data."""
    given, start = settings.text_field, 0
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if usual_width(rows) > 1:
        # A title fills the first cell alone, or far fewer cells than the rows below do.
        usual = median_high(filled)
        start = next(
            (i for i, row in enumerate(rows[:_TITLE_ROWS]) if is_filled(row[1:]) and 2 * filled[i] >= usual), 0
        )
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        exact = any(names_text(cell, given or "text") for cell in row if not cell.isdigit())
        if _names_text(row, given) and (exact or not _holds_data(row, rows[index + 1 :])):
            # Further down, a word such as "comment" may be a value, unless only slighter rows lie above it.
            lone = exact and len(row) == 1 and usual_width(rows[index:]) == 1
            if index in (0, start) or lone or max(filled[:index]) < filled[index]:
                return index, row
    # A note such as "Exported, today" is slighter than the header below it.
    is_note = len(rows) > start + 2 and rows[start][0] and 1 < filled[start] < filled[start + 1]
    start += bool(is_note and _is_header(rows[start + 1], rows[start + 2 :]))
    if rows[start] == ["", *map(str, range(len(rows[start]) - 1))]:
        # This is how pandas heads columns that have no names.
        return start, [""] * len(rows[start])
    return (start, rows[start]) if settings.header or _is_header(rows[start], rows[start + 1 :]) else (0, [])


def _is_header(row: Row, below: list[Row]) -> bool:
    """A header must show itself. It is better to read one as a document than to lose a document as a header."""
    if not below or _holds_data(row, below):
        return False
    columns = [[other[i] for other in below if other != row and any(other[i : i + 1])] for i in range(len(row))]
    above_numbers = any(
        name.strip() and 2 * sum(bool(NUMBER.match(cell)) for cell in cells) > len(cells)
        for name, cells in zip(row, columns, strict=True)
    )
    # In enough rows, a label in the first row would have come again.
    one_word_each = len(row) > 1 and len(below) >= _ROWS_TO_SHOW_LABELS and all(len(cell.split()) < 2 for cell in row)
    return above_numbers or one_word_each or any(_COLUMN_NAME.match(cell.strip()) for cell in row)


def _holds_data(row: Row, below: list[Row]) -> bool:
    recurs = any(
        cell and cell == other for rest in below if rest != row for cell, other in zip(row, rest, strict=False)
    )
    return recurs or any(NUMBER.match(cell) or _SENTENCE.match(cell.strip()[:200]) or "\n" in cell[-1:] for cell in row)


def _names_text(row: Row, given: str | None) -> bool:
    return any(names_text(cell, given) or names_text(cell, None) for cell in row if not cell.isdigit())


def _column_names(header: Row) -> list[str]:
    """A column with no name, or a name already taken, goes by its number from 1."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = cell.strip() or str(number)
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)


def usual_width(rows: list[Row]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=1)


def is_filled(row: Row) -> bool:
    return any(map(str.strip, row))
