"""Comparing two releases, each given as an object or by its place."""

from collections.abc import Iterable
from pathlib import Path

from wordvec_tasks.api.display import as_html
from wordvec_tasks.api.release import Release, open_release
from wordvec_tasks.query.arguments import as_words, require_whole
from wordvec_tasks.report import asked, changes
from wordvec_tasks.report.tables import change_tables


class Comparison(changes.Changes):
    """In a notebook it shows the tables of `wordvec diff`."""

    def _repr_html_(self) -> str:
        return "".join(
            as_html(f"{table.title}. {table.remark}", table.columns, table.rows) for table in change_tables(self)
        )


def diff(old: Release | str | Path, new: Release | str | Path, top: int = 20) -> Comparison:
    """What changed from `old` to `new`, with the `top` leaders of each list of words.

    A side is a release, or a place that `open_release` takes. What cannot be compared is left out, with a note.
    """
    require_whole("top", top, 0)
    return Comparison(**vars(changes.diff(_opened(old), _opened(new), top)))


def diff_words(
    old: Release | str | Path, new: Release | str | Path, words: str | Iterable[str], top: int = 10
) -> list[asked.WordDiff]:
    """Each word's frequency, `top` neighbours and `top` collocates in both. The vectors need not be aligned."""
    require_whole("top", top, 1)
    sides = _opened(old), _opened(new)
    return [asked.diff_word(*sides, word, top) for word in as_words(words)]


def _opened(side: Release | str | Path) -> Release:
    return side if isinstance(side, Release) else open_release(side)
