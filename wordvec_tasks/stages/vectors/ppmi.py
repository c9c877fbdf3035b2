"""Positive pointwise mutual information. It needs no Numba, since queries use it too."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from wordvec_tasks.compute.sparse import checked_counts, row_ranges
from wordvec_tasks.compute.threads import spread

_CELLS_PER_JOB = 200_000


def ppmi(counts: Any, smoothing: float = 0.75, *, soft: bool = False, workers: int | None = None) -> csr_array:
    """max(0, log r) in float32, where r = P(context | word) / P(context), and P(context) ∝ count ** `smoothing`.

    `soft` gives log(1 + r), which is positive without clipping, and so keeps the evidence of pairs that are rare.
    """
    counts = checked_counts(counts)
    words, contexts = counts.sum(axis=1), counts.sum(axis=0) ** float(smoothing)
    word_factors = _reciprocal(words) * contexts.sum()
    context_factors = _reciprocal(contexts)
    values = np.empty(counts.nnz, np.float32)

    def weigh(rows: range) -> None:
        indptr = counts.indptr[rows.start : rows.stop + 1]
        cells = slice(indptr[0], indptr[-1])
        ratios = np.repeat(word_factors[rows.start : rows.stop], np.diff(indptr))
        ratios *= context_factors.take(counts.indices[cells])
        ratios *= counts.data[cells]
        values[cells] = np.log1p(ratios.astype(np.float32)) if soft else np.log(np.maximum(ratios, 1))

    spread(weigh, row_ranges(counts, _CELLS_PER_JOB), workers)
    weighted = csr_array((values, counts.indices, counts.indptr), counts.shape, copy=not soft)
    if not soft:
        weighted.eliminate_zeros()
    return weighted


def _reciprocal(totals: Any) -> Any:
    return np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)
