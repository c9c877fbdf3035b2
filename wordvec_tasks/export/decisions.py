"""The file of accepted and rejected synonyms. It belongs to the user: rows are added to it, and never removed."""

import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.export.spreadsheet import Sheet, as_text, from_text, read_sheet, write_sheet
from wordvec_tasks.export.writing import writing
from wordvec_tasks.query.words import Words

_PAIR = "word", "synonym"
COLUMNS = "decision", *_PAIR

# Spreadsheets save a tick box as TRUE or FALSE, in the user's language. An x may mean either, so it is refused.
_YES = "yes y accept accepted ok true wahr vrai 1 ✓ ✔ √ 是 对 接受"
_NO = "no n reject rejected false falsch faux 0 ✗ ✘ × 否 不 错 拒绝"
_ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)

Term = tuple[int, ...]
"""The id of a word, or the ids of a phrase's words."""


class Decision(NamedTuple):
    row: int
    word: str
    synonym: str
    accepted: bool


class Decided(NamedTuple):
    pairs: dict[frozenset[Term], bool]
    """Whether each pair is accepted. The order of its words does not matter, and its last row counts."""
    dormant: list[int]
    """The rows that name a word outside the vocabulary. They count again when it returns."""


def read_decisions(path: Path, release: Words) -> Decided:
    decided = Decided({}, [])
    for decision in _decisions(read_sheet(path, COLUMNS), path):
        pair = frozenset(_term(release, text) for text in (decision.word, decision.synonym))
        if () in pair:
            decided.dormant.append(decision.row)
        elif len(pair) == 2:
            decided.pairs[pair] = decision.accepted
    return decided


def record_decisions(table: Path, decisions: Path, generated: Collection[str]) -> None:
    """Copy what a person wrote in a review table, notes included. The `generated` columns are left behind."""
    reviewed = read_sheet(table, COLUMNS)
    _decisions(reviewed, table)  # A wrong answer is reported in the file where it was typed.
    annotated = (row for row in reviewed.rows.values() if row.keys() - {*generated, *_PAIR})
    if written := [_guarded(row, generated) for row in annotated]:
        kept = read_sheet(decisions, COLUMNS) if decisions.exists() else Sheet(list(COLUMNS), {})
        old = [_guarded(row) for row in kept.rows.values()]
        last = {frozenset(map(row.get, _PAIR)): row for row in old}
        new = [row for row in written if last.get(frozenset(map(row.get, _PAIR))) != row]
        columns = list(dict.fromkeys([*kept.columns, *(name for row in new for name in row)]))
        with writing([decisions]) as (draft,):
            write_sheet(draft, columns, ([row.get(name, "") for name in columns] for row in old + new), kept.delimiter)


def _guarded(row: dict[str, str], left_out: Collection[str] = ()) -> dict[str, str]:
    """A spreadsheet may save a word without its apostrophe, and would run it as a formula the next time."""
    return {
        name: as_text(from_text(cell)) if name in _PAIR else cell for name, cell in row.items() if name not in left_out
    }


def _decisions(sheet: Sheet, path: Path) -> list[Decision]:
    found = []
    for number, row in sheet.rows.items():
        if "decision" not in row:
            continue
        # The messages quote no cell, because they are logged, and a cell may hold text that was deleted since.
        if (accepted := _ANSWERS.get(_folded(row["decision"]).strip(".!。\ufe0f"))) is None:
            raise DataError(f"{path}, row {number}: the decision is not clear. Write yes or no, or leave it empty.")
        if not row.keys() >= set(_PAIR):
            raise DataError(f"{path}, row {number}: a decision needs a word and a synonym. Fill in both.")
        found.append(Decision(number, from_text(row["word"]), from_text(row["synonym"]), accepted))
    return found


def _term(release: Words, text: str) -> Term:
    """Empty if the corpus's vocabulary lacks a word of it."""
    whole = _id(release, text)
    ids = [_id(release, word) for word in text.split()] if whole is None else [whole]
    known = tuple(id for id in ids if id is not None)
    return known if len(known) == len(ids) else ()


def _id(release: Words, text: str) -> int | None:
    id = release.find(text)
    # The corpus's rules may make another word of it, as they make `c` of `c++`. That is not what was decided.
    is_same = id is not None and _folded(release.words[id]) == _folded(text)
    return id if is_same and release.occurs[id] else None


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("_", " ").replace("’", "'")
