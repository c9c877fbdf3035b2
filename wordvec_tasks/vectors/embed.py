"""Word vectors from co-occurrence counts."""

from typing import Any

import numpy as np

from wordvec_tasks.compute.arrays import Floats
from wordvec_tasks.vectors.ppmi import ppmi
from wordvec_tasks.vectors.settings import VectorSettings
from wordvec_tasks.vectors.svd import truncated_svd


def word_vectors(
    counts: Any, settings: VectorSettings = VectorSettings(), *, seed: int = 0, workers: int | None = None
) -> Floats:
    """A float32 row per row of `counts`. A word with no context gets a zero vector."""
    weighted = ppmi(counts, settings.smoothing, workers=workers)
    if not weighted.nnz:
        return np.zeros((weighted.shape[0], 1), np.float32)
    left, values = truncated_svd(weighted, settings.dimensions, seed, workers)
    signs = np.where(left.max(axis=0) >= -left.min(axis=0), 1, -1)
    vectors: Floats = left * (signs * values**settings.exponent).astype(np.float32)
    return vectors
