"""The size of a matrix, judged before it is counted."""

import numpy as np

from wordvec_tasks.compute.arrays import Longs

CELL_BYTES = 12

_BINS_PER_DOUBLING = 4


def expected_cells(word_counts: Longs, contexts: int) -> int:
    """The matrix's cells if words came in random order. Real text repeats its pairs, and so has somewhat fewer."""
    counts = word_counts[word_counts > 0].astype(np.float64)
    # Words of about the same count are taken together, or this would be a sum over all pairs of words.
    _, bins, words = np.unique(np.rint(np.log2(counts) * _BINS_PER_DOUBLING), return_inverse=True, return_counts=True)
    typical = np.bincount(bins, counts) / words
    return int(words @ -np.expm1(-contexts * np.outer(typical, typical) / counts.sum()) @ words)
