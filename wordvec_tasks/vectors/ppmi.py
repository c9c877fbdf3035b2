"""Positive pointwise mutual information. It needs no Numba, since queries use it too."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from wordvec_tasks.compute.sparse import checked_counts, row_ranges
from wordvec_tasks.compute.threads import spread

_CELLS_PER_JOB = 200_000


def ppmi(counts: Any, smoothing: float = 0.75, *, workers: int | None = None) -> csr_array:
    """max(0, log(P(context | word) / P(context))) in float32, with context counts raised to the power `smoothing`."""
    counts = checked_counts(counts)
    row_totals, contexts = counts.sum(axis=1), counts.sum(axis=0) ** float(smoothing)
    context_rates = contexts / (contexts.sum() or 1)

    def weigh(rows: range) -> csr_array:
        indptr = counts.indptr[rows.start : rows.stop + 1]
        cells = slice(indptr[0], indptr[-1])
        expected = np.repeat(row_totals[rows.start : rows.stop], np.diff(indptr)) * context_rates[counts.indices[cells]]
        values = np.log(np.maximum(counts.data[cells] / expected, 1), dtype=np.float32)
        block = csr_array((values, counts.indices[cells].copy(), indptr - indptr[0]), (len(rows), counts.shape[1]))
        block.eliminate_zeros()
        return block

    return vstack(spread(weigh, row_ranges(counts, _CELLS_PER_JOB), workers), format="csr")
