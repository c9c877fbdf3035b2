"""The rotation that makes a release's vectors comparable with its parent's. It changes no cosine within a release."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wordvec_tasks.compute.arrays import Floats, Longs
from wordvec_tasks.compute.blas import single_threaded_blas
from wordvec_tasks.stages.vectors.products import unit_rows

_MOST_ANCHORS = 10_000
_WORDS_MEASURED = 2_000
# With fewer words, a rotation can make unrelated vectors look alike.
_ANCHORS_PER_DIMENSION = 2


@dataclass(frozen=True)
class Placed:
    """A release's words, with a row of `vectors` for each id. An empty word takes no part."""

    words: Sequence[str]
    counts: Longs
    vectors: Floats

    def ids(self) -> dict[str, int]:
        return {self.words[id]: id for id in np.flatnonzero(self.vectors.any(axis=1)).tolist() if self.words[id]}


@dataclass(frozen=True)
class Rotation:
    matrix: Floats
    """Its rows are orthonormal. It has more columns than rows if the parent's vectors are wider."""
    cosine: float
    """The median cosine of the most frequent shared words with their earlier vectors."""


def fit_rotation(new: Placed, old: Placed) -> Rotation | None:
    """Orthogonal Procrustes on the most frequent shared words, or None if too few are shared.

    The vectors of a small corpus widen as it grows. Then the parent's count as padded with zeros.
    """
    new_ids, old_ids = new.ids(), old.ids()
    pairs = np.array([(id, old_ids[word]) for word, id in new_ids.items() if word in old_ids], np.int64).reshape(-1, 2)
    width = max(new.vectors.shape[1], old.vectors.shape[1])
    if len(pairs) < max(min(_ANCHORS_PER_DIMENSION * width, len(new_ids) / 2, len(old_ids) / 2), 1):
        return None
    evidence = np.minimum(new.counts[pairs[:, 0]], old.counts[pairs[:, 1]])
    anchors = pairs[np.argsort(-evidence, kind="stable")[:_MOST_ANCHORS]]
    now = unit_rows(new.vectors[anchors[:, 0]], 1)
    then = np.pad(unit_rows(old.vectors[anchors[:, 1]], 1), [(0, 0), (0, width - old.vectors.shape[1])])
    with single_threaded_blas():
        left, _, right = np.linalg.svd((now.T @ then).astype(np.float64), full_matrices=False)
        matrix = (left @ right).astype(np.float32)
        cosines = np.einsum("ij,ij->i", now[:_WORDS_MEASURED] @ matrix, then[:_WORDS_MEASURED])
    return Rotation(matrix, round(float(np.median(cosines)), 4))
