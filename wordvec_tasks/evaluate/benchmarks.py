"""What a benchmark file asks: telling its kind, and finding its words and scores among its columns."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter
from pathlib import Path

from wordvec_tasks.core.decoding import read_text
from wordvec_tasks.core.errors import DataError, SettingsError
from wordvec_tasks.evaluate.cells import LONGEST_LINE, Row, is_number, read_rows, to_number

log = logging.getLogger("wordvec")

_LARGEST_FILE = 50_000_000
_SAMPLE_ROWS = 100
_KINDS = "a line needs two words and a score, or the four words of an analogy"

# Names of columns, in lower case and without spaces or marks.
_WORD_NAME = re.compile(r"(?:word|term|w|词语?)?[1-4a-d]|target|expected|answer")
_SCORE_NAME = re.compile(
    r"(?:human|gold|mean|average|avg|sim|similarity|relatedness|score|rating)+|simlex(?:999)?|相似度"
)
_PART_OF_SPEECH = re.compile(r"(.+)-[nvjar]", re.IGNORECASE)
_MOST_HEADINGS = 10


@dataclass(frozen=True)
class WordPairs:
    items: list[tuple[str, ...]]
    ratings: list[float]


@dataclass(frozen=True)
class Analogies:
    items: list[tuple[str, ...]]
    """`a` is to `b` as `c` is to `d`."""
    sections: list[str]


Benchmark = WordPairs | Analogies


def read_benchmark(path: Path | str, column: str | int | None = None) -> Benchmark:
    """`column` holds the score, by its name or its number from 1. It is needed only where the file leaves doubt."""
    table = _Table(Path(path).expanduser())
    if not table.numbers or any(row.section for row in table.rows):
        return _analogies(table)
    return _word_pairs(table, None if column is None else str(column))


class _Table:
    """A file's rows, and which columns hold mostly text or mostly numbers."""

    def __init__(self, path: Path) -> None:
        if path.is_file() and path.stat().st_size > _LARGEST_FILE:
            raise DataError(f"{path} is over {_LARGEST_FILE // 10**6} MB, too large for word pairs or analogies")
        lines = read_text(path).replace("\ufeff", "").splitlines()
        if max(map(len, lines), default=0) > LONGEST_LINE:
            raise DataError(f"{path} has a line of over {LONGEST_LINE:,} characters; {_KINDS}")
        self.path, self.rows = path, read_rows(lines)
        # A header that is repeated counts once.
        sample = list({tuple(row.cells): row for row in self.rows[:_SAMPLE_ROWS] if len(row.cells) > 2}.values())
        self.texts: list[int] = []
        self.numbers: list[int] = []
        for column in range(max((len(row.cells) for row in sample), default=0)):
            cells = [cell for row in sample if (cell := row.cell(column))]
            if 2 * len(cells) >= len(sample):
                if 2 * sum(map(is_number, cells)) < len(cells):
                    self.texts.append(column)
                elif self.texts or not _counts_up(cells):
                    self.numbers.append(column)

    def word_columns(self, count: int) -> list[int]:
        """The first columns of text, but for one of labels in front of them."""
        if len(self.texts) < count:
            raise DataError(f"{self.path} holds neither word pairs nor analogies: {_KINDS}")
        first, *rest = self.texts[: count + 1]
        if rest == list(range(first + 1, first + count + 1)) and self._variety(first) < self._variety(rest[-1]):
            return rest
        return self.texts[:count]

    def body(self, fits: Callable[[Row], bool], needs: str) -> list[Row]:
        """The rows below any titles and header. None is skipped in silence."""
        start = next((at for at, row in enumerate(self.rows) if fits(row)), None)
        if start is None:
            raise DataError(f"{self.path}: no line has {needs}")
        if start > _MOST_HEADINGS:
            raise DataError(f"{self.path}: none of the first {start} lines has {needs}")
        for row in self.rows[:start]:
            if not any(_SCORE_NAME.fullmatch(name) or _WORD_NAME.fullmatch(name) for name in map(_plain, row.cells)):
                log.warning("%s, line %d is taken for a heading, since it lacks %s.", self.path, row.line, needs)
        above = {tuple(row.cells) for row in self.rows[:start]}
        rows = [row for row in self.rows[start:] if tuple(row.cells) not in above]
        if odd := next((row for row in rows if not fits(row)), None):
            raise DataError(
                f"{self.path}, line {odd.line}: expected {needs}, but found {str(odd.cells)[:200]}; "
                "fix the line, or start it with #"
            )
        return rows

    def _variety(self, column: int) -> int:
        return len({row.cell(column) for row in self.rows})


def _word_pairs(table: _Table, column: str | None) -> WordPairs:
    words = table.word_columns(2)
    score = _score_column(table, column)

    def fits(row: Row) -> bool:
        # WordSim-353 heads its raters' columns with numbers.
        is_header = score != table.numbers[0] and _names_words(row, words)
        return all(map(row.cell, words)) and is_number(row.cell(score)) and not is_header

    rows = table.body(fits, f"two words, and a score in column {score + 1}")
    return WordPairs(_items(rows, words), [to_number(row.cell(score)) for row in rows])


def _score_column(table: _Table, wanted: str | None) -> int:
    above = []
    for row in table.rows:
        if all(is_number(row.cell(at)) for at in table.numbers[:1]):
            break
        above.append(row)
    header = next((row for row in reversed(above) if len(row.cells) > table.numbers[-1]), Row(0, "", []))
    names = {at: _plain(header.cell(at)) for at in table.numbers}
    if wanted is None:
        found = [at for at, name in names.items() if len(names) == 1 or _SCORE_NAME.fullmatch(name)]
    else:
        found = [at for at in names if wanted == str(at + 1)] or [at for at in names if names[at] == _plain(wanted)]
    if len(found) == 1:
        return found[0]
    choices = ", ".join(f"{at + 1} ({header.cell(at)})" if header.cell(at) else str(at + 1) for at in names)
    if wanted is None:
        raise DataError(f"{table.path}: the score could be in any of the columns {choices}; choose with --column")
    raise SettingsError(f"{table.path}: --column {wanted} is not one of its columns of numbers: {choices}")


def _analogies(table: _Table) -> Analogies:
    words = table.word_columns(4)
    labels = [column for column in table.texts if column not in words]
    if len(labels) > 1:
        raise DataError(f"{table.path} holds neither word pairs nor analogies: {_KINDS}")
    width = max(table.texts + table.numbers) + 1
    rows = table.body(
        lambda row: all(map(row.cell, words)) and len(row.cells) <= width and not _names_words(row, words), "four words"
    )
    return Analogies(_items(rows, words), [row.cell(labels[0]) if labels else row.section for row in rows])


def _items(rows: list[Row], columns: list[int]) -> list[tuple[str, ...]]:
    pick = itemgetter(*columns)
    items = [pick(row.cells) for row in rows]
    # MEN's lemma form ends every word with its part of speech, as in `sun-n`.
    if all(_PART_OF_SPEECH.fullmatch(word) for item in items for word in item):
        return [tuple(word[:-2] for word in item) for item in items]
    return items


def _names_words(row: Row, columns: list[int]) -> bool:
    """Whether the row is a header such as `word1 word2 word3 word4`."""
    return all(_WORD_NAME.fullmatch(_plain(row.cell(column))) for column in columns)


def _counts_up(cells: list[str]) -> bool:
    """Whether these are row numbers, as pandas and R write them."""
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    return len(numbers) >= len(cells) - 1 and all(b == a + 1 for a, b in pairwise(numbers))


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()
