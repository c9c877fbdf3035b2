"""The ways in which gensim lets a query be written."""

from collections.abc import Iterable, Mapping

import numpy as np

from wordvec_tasks.compute.arrays import Array
from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.query.arguments import one_or_more

Key = str | Array
"""A word or a vector."""
Terms = Key | Iterable[Key | tuple[Key, float]] | Mapping[str, float] | None


def weighted_terms(positive: Terms, negative: Terms) -> list[tuple[Key, float]]:
    """Each word or vector with its weight. As in gensim, a weight that is given counts as it is on either side."""
    terms: list[tuple[Key, float]] = []
    for side, sign in (positive, 1.0), (negative, -1.0):
        if side is None:
            continue
        for term in [side] if _is_vector(side) else one_or_more(side.items() if isinstance(side, Mapping) else side):
            key, weight = term if isinstance(term, tuple | list) and len(term) == 2 else (term, sign)
            if not ((isinstance(key, str) or _is_vector(key)) and isinstance(weight, float | int | np.number)):
                raise SettingsError(f"a query takes words, NumPy vectors and (word, weight) pairs, not {term!r:.60}")
            terms.append((key if isinstance(key, str) else np.asarray(key, np.float64), float(weight)))
    if not terms:
        raise SettingsError("the query is empty; give at least one word or vector")
    return terms


def _is_vector(value: object) -> bool:
    """A pandas Series of numbers is one too."""
    return getattr(value, "ndim", 0) == 1 and np.asarray(value).dtype.kind in "fiu"
