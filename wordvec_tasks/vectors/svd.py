"""The leading left singular vectors of a sparse matrix."""

import numpy as np
from scipy.sparse import csr_array

from wordvec_tasks.compute.arrays import Doubles, Floats
from wordvec_tasks.compute.blas import single_threaded_blas
from wordvec_tasks.vectors.products import PANEL, gram, sparse_times, tall_times

_EXACT_UP_TO = 600
_MIN_OVERSAMPLING = 16
_ROUND_TRIPS = 3

# Singular values below these fractions of the largest are rounding noise: of float32 cells, and of their squares.
_EXACT_NOISE = 1e-6
_RANDOMIZED_NOISE = 1e-3


def truncated_svd(matrix: csr_array, rank: int, seed: int, workers: int | None) -> tuple[Floats, Doubles]:
    """Left singular vectors and descending singular values: `rank` of them, or as many as the matrix has."""
    with single_threaded_blas():
        if max(matrix.shape) <= max(_EXACT_UP_TO, 2 * rank):
            return _exact(matrix, rank)
        return _randomized(matrix, rank, seed, workers)


def _exact(matrix: csr_array, rank: int) -> tuple[Floats, Doubles]:
    left, values, _ = np.linalg.svd(matrix.toarray().astype(np.float64), full_matrices=False)
    rank = min(rank, int(np.count_nonzero(values > _EXACT_NOISE * values[0])))
    return left[:, :rank].astype(np.float32), values[:rank]


def _randomized(matrix: csr_array, rank: int, seed: int, workers: int | None) -> tuple[Floats, Doubles]:
    width = -(-(rank + _MIN_OVERSAMPLING) // PANEL) * PANEL
    transposed = matrix.T.tocsr()
    basis = np.random.default_rng(seed).standard_normal((matrix.shape[0], width), np.float32)
    for _ in range(_ROUND_TRIPS):
        for factor in transposed, matrix:
            basis, values = _orthonormal(sparse_times(factor, basis, workers), workers)
    return basis[:, :rank], values[:rank]


def _orthonormal(tall: Floats, workers: int | None) -> tuple[Floats, Doubles]:
    """The SVD through the Gram matrix. Unlike Cholesky, it copes with dependent columns: it drops them."""
    squares, rotation = np.linalg.eigh(gram(tall, workers))
    kept = np.flatnonzero(squares > _RANDOMIZED_NOISE**2 * squares[-1])[::-1]
    values = np.sqrt(squares[kept])
    return tall_times(tall, rotation[:, kept] / values, workers), values
