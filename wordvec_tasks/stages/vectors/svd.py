"""The leading left singular vectors of a sparse matrix."""

import numpy as np
from scipy.sparse import csr_array

from wordvec_tasks.compute.arrays import Doubles, Floats
from wordvec_tasks.compute.blas import single_threaded_blas
from wordvec_tasks.stages.vectors.ngrams import Hashes, mixed
from wordvec_tasks.stages.vectors.products import PANEL, column_lengths, gram, in_blocks, sparse_times, tall_times

_EXACT_UP_TO = 1000
_MIN_OVERSAMPLING = 16
_START_NOISE = 0.1

# Singular values below these shares of the largest are rounding noise: of float32 cells, and of their squares.
_CELL_NOISE = 1e-6
GRAM_NOISE = 1e-3


def truncated_svd(
    matrix: csr_array,
    rank: int,
    exponent: float,
    seed: int | Hashes = 0,
    workers: int | None = None,
    transposed: csr_array | None = None,
    round_trips: int = 3,
) -> tuple[Floats, Doubles]:
    """U · S ** `exponent`, and the descending S: `rank` of them, or as many as the float32 matrix has.

    Each column's sign makes its sum positive. With a `seed` for each column, the order of the columns does not matter.
    """
    with single_threaded_blas():
        if max(matrix.shape) <= max(_EXACT_UP_TO, 2 * rank):
            return _exact(matrix, rank, exponent)
        transposed = matrix.T.tocsr() if transposed is None else transposed
        basis = _leading_subspace(matrix, transposed, rank, round_trips, seed, workers)
        del transposed
        image = sparse_times(matrix, basis, workers)
        values, axes = principal_axes(image, rank, workers)
        return tall_times(image, axes * values ** (exponent - 1), workers), values


def principal_axes(tall: Floats, rank: int, workers: int | None) -> tuple[Doubles, Doubles]:
    """The first `rank` of the `spectrum` that are not noise, with the signs of `truncated_svd`."""
    values, rotation = spectrum(tall, workers)
    rank = min(rank, int(np.count_nonzero(values > GRAM_NOISE * values[0])))
    values, rotation = values[:rank], rotation[:, :rank]
    return values, rotation * np.where(tall.sum(axis=0) @ rotation < 0, -1, 1)


def _exact(matrix: csr_array, rank: int, exponent: float) -> tuple[Floats, Doubles]:
    left, values, _ = np.linalg.svd(matrix.toarray().astype(np.float64), full_matrices=False)
    rank = min(rank, int(np.count_nonzero(values > _CELL_NOISE * values[0])))
    left, values = left[:, :rank], values[:rank]
    # A word that lies outside these dimensions would otherwise get a direction from rounding alone.
    left[np.linalg.norm(left, axis=1) < _CELL_NOISE] = 0
    return (left * np.where(left.sum(axis=0) < 0, -1, 1) * values**exponent).astype(np.float32), values


def _leading_subspace(
    matrix: csr_array, transposed: csr_array, rank: int, round_trips: int, seed: int | Hashes, workers: int | None
) -> Floats:
    """An orthonormal basis near the leading right singular vectors, by shifted subspace iteration."""
    width, lengths = -(-(rank + _MIN_OVERSAMPLING) // PANEL) * PANEL, column_lengths(matrix, workers)[0]
    if isinstance(seed, np.ndarray):
        basis = _levelled(_steady_start(lengths, width, seed, workers), workers)[0]
    else:
        basis = _start(lengths, width, seed)
    shift = 0.0
    for _ in range(round_trips):
        image = sparse_times(transposed, sparse_times(matrix, basis, workers), workers)
        # Lowering every eigenvalue by half the least one wanted widens the gap to the unwanted ones.
        if shift:
            basis *= np.float32(shift)
            image -= basis
        basis, values = _levelled(image, workers)
        if values[-1] < GRAM_NOISE * values[0]:
            # The least value is noise, and a shift made of it could cancel a real direction.
            basis, shift = _levelled(basis, workers)[0], 0.0
        else:
            shift = (values[-1] + shift) / 2
    return basis


def _levelled(tall: Floats, workers: int | None) -> tuple[Floats, Doubles]:
    """An orthonormal basis and the singular values. Directions too weak to resolve are only lengthened."""
    values, rotation = spectrum(tall, workers)
    return tall_times(tall, rotation / np.maximum(values, GRAM_NOISE * values[0]), workers), values


def _start(lengths: Doubles, width: int, seed: int) -> Floats:
    """The longest columns are a better start than chance. The noise lets in what they share no word with."""
    longest = np.argsort(-lengths, kind="stable")[:width]
    start = np.random.default_rng(seed).random((len(lengths), width), np.float32)
    start -= np.float32(0.5)
    start *= np.float32(_START_NOISE * 12**0.5 * np.sqrt(np.mean(lengths[longest] ** 2) / np.sum(lengths**2)))
    start[longest, np.arange(len(longest))] += 1
    return start


def _steady_start(lengths: Doubles, width: int, seeds: Hashes, workers: int | None) -> Floats:
    """Noise that each column draws from its own seed, louder for longer columns. A little more text barely moves it."""
    start, loudness = np.empty((len(seeds), width), np.float32), np.square(lengths / lengths.max()).astype(np.float32)

    def draw(rows: slice) -> None:
        noise = mixed(np.add.outer(seeds[rows], np.arange(width // 8, dtype=np.uint64))).view(np.int8)
        np.multiply(noise + np.float32(0.5), loudness[rows, None], out=start[rows])

    in_blocks(draw, len(seeds), workers)
    return start


def spectrum(tall: Floats, workers: int | None) -> tuple[Doubles, Doubles]:
    """Descending singular values and the right singular vectors. Unlike Cholesky, it copes with dependent columns."""
    squares, rotation = np.linalg.eigh(gram(tall, workers))
    return np.sqrt(np.abs(squares[::-1])), rotation[:, ::-1]
