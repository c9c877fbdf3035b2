"""Word vectors from co-occurrence counts."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from wordvec_tasks.compute.arrays import Floats
from wordvec_tasks.stages.vectors.ppmi import ppmi
from wordvec_tasks.stages.vectors.products import column_lengths
from wordvec_tasks.stages.vectors.settings import VectorSettings
from wordvec_tasks.stages.vectors.svd import truncated_svd


def word_vectors(
    counts: Any, settings: VectorSettings = VectorSettings(), *, seed: int = 0, workers: int | None = None
) -> Floats:
    """A float32 row per row of `counts`, which are taken as they are. A word with no context gets a zero vector."""
    weighted = associations(counts, settings, workers)
    if not weighted.data.any():
        return np.zeros((weighted.shape[0], 1), np.float32)
    return truncated_svd(weighted, settings.dimensions, settings.exponent, seed, workers)[0]


def associations(counts: Any, settings: VectorSettings, workers: int | None = None) -> csr_array:
    """The matrix that is factorised: soft PPMI, with long columns and those of few cells damped."""
    weighted = ppmi(counts, settings.smoothing, soft=True, workers=workers)
    lengths = column_lengths(weighted, workers)
    cells = np.maximum(np.bincount(weighted.indices, minlength=len(lengths)), 1)
    factors = np.where(lengths > 0, lengths, 1) ** -settings.damping * cells / (cells + settings.evidence)
    weighted.data *= factors.astype(np.float32)[weighted.indices]
    return weighted
