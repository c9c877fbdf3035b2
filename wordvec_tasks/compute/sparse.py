"""Sparse matrices that are safe to hand to a kernel."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from wordvec_tasks.core.errors import DataError


def checked_counts(matrix: Any) -> csr_array:
    """Any matrix that SciPy accepts, as CSR with sorted, distinct, in-range columns and no negative cell."""
    try:
        checked = csr_array(matrix)
        checked.check_format(full_check=True)
    except ValueError as error:
        raise DataError(f"the matrix is malformed: {error}") from None
    if not (checked.data.min(initial=0) >= 0 and np.isfinite(checked.data.max(initial=0))):
        raise DataError("the matrix must hold finite numbers that are not negative")
    if not checked.has_canonical_format:
        checked = checked.copy()
        checked.sum_duplicates()
    return checked


def row_ranges(matrix: csr_array, cells: int) -> list[range]:
    """Consecutive rows with about `cells` cells each."""
    cuts = np.searchsorted(matrix.indptr, np.arange(cells, matrix.nnz, cells))
    return [range(start, stop) for start, stop in pairwise(np.unique([0, *cuts, matrix.shape[0]]).tolist())]
