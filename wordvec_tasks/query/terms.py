"""The ways in which gensim lets a query be written."""

from collections.abc import Iterable

import numpy as np

from wordvec_tasks.compute.arrays import Array
from wordvec_tasks.core.errors import SettingsError

Key = str | Array
"""A word or a vector."""
Terms = Key | Iterable[Key | tuple[Key, float]] | None


def weighted_terms(positive: Terms, negative: Terms) -> list[tuple[Key, float]]:
    """Each word or vector with its weight. As in gensim, a weight that is given counts as it is on either side."""
    terms: list[tuple[Key, float]] = []
    for side, sign in (positive, 1.0), (negative, -1.0):
        if side is None:
            continue
        is_one = isinstance(side, str) or (isinstance(side, np.ndarray) and side.ndim == 1 and side.dtype.kind in "fiu")
        for term in side if isinstance(side, Iterable) and not is_one else [side]:
            key, weight = term if isinstance(term, tuple | list) and len(term) == 2 else (term, sign)
            if not (isinstance(key, str | np.ndarray) and isinstance(weight, float | int | np.number)):
                raise SettingsError(f"a query takes words, NumPy vectors and (word, weight) pairs, not {term!r:.60}")
            terms.append((key, float(weight)))
    if not terms:
        raise SettingsError("the query is empty; give at least one word or vector")
    return terms
