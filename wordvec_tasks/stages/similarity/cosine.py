"""What "similar" means, for the index and for queries alike.

A score is the cosine computed in float64 and rounded to float32, so that proportional rows tie. A zero row scores 0.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wordvec_tasks.compute.arrays import Doubles
from wordvec_tasks.core.errors import DataError


def cosine(first: ArrayLike, second: ArrayLike) -> float:
    """The cosine of two vectors, dense or sparse; 0 if either is all zeros."""
    a, b = _dense(first), _dense(second)
    if len(a) != len(b):
        raise DataError(f"a cosine needs vectors of one length, not {len(a)} and {len(b)}")
    return float(np.clip(a @ b * inverse_norms(np.stack([a, b])).prod(), -1, 1))


def inverse_norms(rows: Any) -> Doubles:
    """1 / length for each row of a dense or sparse matrix; 0 for a zero row."""
    if isinstance(rows, np.ndarray):
        squares = np.einsum("ij,ij->i", rows, rows, dtype=np.float64)
    else:
        squares = rows.astype(np.float64).power(2).sum(axis=1)
    if not np.isfinite(squares).all():
        raise DataError("a cosine needs finite numbers")
    inverses: Doubles = np.divide(1, np.sqrt(squares), out=np.zeros(len(squares)), where=squares > 0)
    return inverses


def _dense(vector: Any) -> Doubles:
    return np.asarray(vector.toarray() if hasattr(vector, "toarray") else vector, np.float64).ravel()
