"""The words and numbers that callers hand over, from plain Python, NumPy or pandas."""

from collections.abc import Iterable

import numpy as np

from wordvec_tasks.core.errors import SettingsError, require_range


def as_word(word: object) -> str:
    """A plain `str`, also for one of NumPy's."""
    if not isinstance(word, str):
        raise SettingsError(f"a word must be a string, not {type(word).__name__} ({word!r:.40})")
    return str(word)


def as_words(words: str | Iterable[str]) -> list[str]:
    return list(map(as_word, one_or_more(words)))


def one_or_more(values: object) -> list[object]:
    # A loop over a DataFrame would give the names of its columns.
    if hasattr(values, "columns"):
        raise SettingsError("a table is not a list of words; give one of its columns, as in table['word']")
    return [values] if is_one(values) or not isinstance(values, Iterable) else list(values)


def is_one(value: object) -> bool:
    return isinstance(value, str | bytes) or not np.iterable(value)


def require_whole(name: str, value: object, least: int, most: int | None = None) -> None:
    if not isinstance(value, int | np.integer):
        raise SettingsError(f"{name} must be a whole number, not {value!r:.40}")
    require_range(name, int(value), least, most)
