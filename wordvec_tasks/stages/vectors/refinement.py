"""Vectors that fit pairs of words that were seen often more closely than pairs that were seen once or never.

An SVD weighs all cells alike. Weighted alternating least squares starts from it, and fits the same matrix again.
"""

import numpy as np
from scipy.sparse import csr_array

from wordvec_tasks.compute.arrays import Bytes, Floats, Longs
from wordvec_tasks.compute.sparse import row_ranges
from wordvec_tasks.compute.threads import spread
from wordvec_tasks.stages.vectors.least_squares import improve_rows
from wordvec_tasks.stages.vectors.ngrams import Hashes
from wordvec_tasks.stages.vectors.products import in_blocks, row_lengths, sparse_times, tall_times, unit_rows
from wordvec_tasks.stages.vectors.settings import VectorSettings
from wordvec_tasks.stages.vectors.svd import GRAM_NOISE, principal_axes, spectrum, truncated_svd

_ROUND_TRIPS = 2
"""One fewer than the plain SVD takes, since the least squares carry its work on."""
_STEPS = 3
_POOR_UP_TO, _RICH_FROM = 320, 1280
_POOR_WEIGHT, _RICH_WEIGHT = 3, 16
"""The extra weight of a cell that was seen once. Where there is little text, more of it would fit the noise."""
_CONTEXT_SHARE = 0.2
"""How much of a word's vector as a context is added in a rich matrix. It helps analogies, and costs some synonyms."""
_LIGHT_UP_TO = 0.5
_HEAVIEST_FROM = 100
_LEVELS = 25
"""A cell's extra weight is kept in one byte, as this many times the root of its count."""
_EVENED_FROM = 10
"""Fewer dimensions have none to spare for the three that evening takes out."""
_WHITENING = 0.5
_WHITENING_WEIGHTS = 0.7
_CELLS_PER_JOB = 200_000


def richness(matrix: csr_array) -> float:
    """0 where a used row has up to 320 cells on average, and 1 from 1,280, on a logarithmic scale."""
    cells = matrix.nnz / np.count_nonzero(np.diff(matrix.indptr))
    return float(np.interp(np.log(cells), np.log([_POOR_UP_TO, _RICH_FROM]), [0, 1]))


def refined_vectors(
    counts: csr_array, matrix: csr_array, settings: VectorSettings, seeds: Hashes, workers: int | None
) -> Floats:
    """Unit vectors from a weighted factorisation of `matrix`, which has the same cells as `counts`."""
    extras = csr_array((_extras(counts, workers), matrix.indices, matrix.indptr), matrix.shape)
    transposed, transposed_extras = spread(lambda cells: cells.T.tocsr(), [matrix, extras], workers)
    flipped_extras, rich = transposed_extras.data, richness(matrix)
    del transposed_extras
    unit = settings.refinement * _POOR_WEIGHT ** (1 - rich) * _RICH_WEIGHT**rich / _LEVELS
    words, values = truncated_svd(matrix, settings.dimensions, 0, seeds, workers, transposed, _ROUND_TRIPS)
    if len(values) < settings.dimensions:
        # The SVD holds the whole matrix, so no weights could improve the fit.
        return unit_rows(words * (values**settings.exponent).astype(np.float32), workers)

    contexts = sparse_times(transposed, words, workers)
    improve_rows(contexts, contexts, transposed, flipped_extras, unit, words, _STEPS, workers)
    del transposed, flipped_extras
    # The fixed side must be orthonormal, so the contexts hand their scale to the words.
    values, axes = spectrum(contexts, workers)
    values = np.maximum(values, GRAM_NOISE * values[0])
    contexts, words = tall_times(contexts, axes / values, workers), tall_times(words, axes * values, workers)
    improve_rows(words, sparse_times(matrix, contexts, workers), matrix, extras.data, unit, contexts, _STEPS, workers)
    values, axes = principal_axes(words, settings.dimensions, workers)
    vectors = unit_rows(tall_times(words, axes * values ** (settings.exponent - 1), workers), workers)
    if rich and len(contexts) == len(words):
        shares = np.float32(_CONTEXT_SHARE * rich) * vectors.any(axis=1, keepdims=True)
        vectors += shares * unit_rows(tall_times(contexts, axes * values**settings.exponent, workers), workers)
        unit_rows(vectors, workers)
    return _evened(vectors, np.diff(matrix.indptr), workers) if vectors.shape[1] >= _EVENED_FROM else vectors


def _extras(counts: csr_array, workers: int | None) -> Bytes:
    extras = np.empty(counts.nnz, np.uint8)

    def weigh(rows: range) -> None:
        cells = slice(counts.indptr[rows.start], counts.indptr[rows.stop])
        seen = np.minimum(counts.data[cells], _HEAVIEST_FROM).astype(np.float32)
        extras[cells] = np.rint(_LEVELS * np.sqrt(seen)) * (seen > _LIGHT_UP_TO)

    spread(weigh, row_ranges(counts, _CELLS_PER_JOB), workers)
    return extras


def _evened(units: Floats, contexts: Longs, workers: int | None) -> Floats:
    """Take out what a word's number of `contexts` alone predicts, then shorten the axes that common words crowd."""
    placed = np.asarray(units.any(axis=1))
    levels = np.log(np.maximum(contexts, 1))
    trends = np.vander(levels - levels[placed].mean(), 3) * placed[:, None]
    coefficients = np.linalg.pinv(trends.T @ trends, 1e-9) @ (trends.T.astype(np.float32) @ units)
    predictors, roots = trends.astype(np.float32), contexts ** (_WHITENING_WEIGHTS / 2)

    def weigh_the_rest(rows: slice) -> None:
        units[rows] -= predictors[rows] @ coefficients.astype(np.float32)
        lengths = row_lengths(units[rows])
        units[rows] *= (roots[rows] / np.where(lengths > 0, lengths, 1)).astype(np.float32)[:, None]

    in_blocks(weigh_the_rest, len(units), workers)
    values, axes = spectrum(units, workers)
    whitening = axes * np.maximum(values / values[0], GRAM_NOISE) ** -_WHITENING
    return unit_rows(tall_times(units, whitening, workers), workers)
