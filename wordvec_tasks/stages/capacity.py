"""Whether a corpus's matrices will fit, judged before they are made."""

from pathlib import Path

import numpy as np
import psutil

from wordvec_tasks.compute.arrays import Longs
from wordvec_tasks.core.errors import SettingsError

CELL_BYTES = 12

_CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")
_BINS_PER_DOUBLING = 4


def installed_memory() -> int:
    """The machine's RAM, or the container's limit if that is lower."""
    limits = [path.read_text().strip() for path in _CONTAINER_LIMITS if path.exists()]
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdigit())])


def expected_cells(word_counts: Longs, contexts: int) -> int:
    """The matrix's cells if words came in random order. Real text repeats its pairs, and so has somewhat fewer."""
    counts = word_counts[word_counts > 0].astype(np.float64)
    # Words of about the same count are taken together, or this would be a sum over all pairs of words.
    _, bins, words = np.unique(np.rint(np.log2(counts) * _BINS_PER_DOUBLING), return_inverse=True, return_counts=True)
    typical = np.bincount(bins, counts) / words
    return int(words @ -np.expm1(-contexts * np.outer(typical, typical) / counts.sum()) @ words)


def memory_needed(size: int, cells: int, dimensions: int, top: int, workers: int) -> int:
    """The peak of the stages that hold whole matrices. `dimensions` or `top` is 0 for a stage that will not run."""
    # The SVD holds PPMI and its transpose, and three tall blocks; a search holds its rows, and heaps for each thread.
    svd = 16 * cells + 3 * 4 * size * min(dimensions + 64, size) if dimensions else 0
    rows = 8 * size * min(dimensions, size) if dimensions else 2 * CELL_BYTES * cells
    search = rows + 8 * size * min(top, size) * (workers + 6) if top else 0
    return max(CELL_BYTES * cells, svd, search)


def require_memory(needed: int, size: int) -> None:
    if needed > (installed := installed_memory()):
        raise SettingsError(
            f"the matrices for {size:,} ids would take about {needed / 1e9:.1f} GB, and this machine has "
            f"{installed / 1e9:.1f} GB; lower vocabulary.size, or else cooccurrence.window or vectors.dimensions"
        )
