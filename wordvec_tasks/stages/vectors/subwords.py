"""What spelling says about a word: vectors for character n-grams, fitted to the words' vectors by ridge regression."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from wordvec_tasks.compute.arrays import Doubles, Floats, Longs
from wordvec_tasks.compute.threads import spread
from wordvec_tasks.stages.vectors.guessing import Guesser
from wordvec_tasks.stages.vectors.products import PANEL, in_blocks, row_lengths, sparse_times, unit_rows
from wordvec_tasks.stages.vectors.spellings import Spellings

_RIDGE = 2
_STEPS = 6
_HALF_TRUSTED = 60
"""A word with this many distinct contexts gets half its weight in the fit."""
# The weight of spelling is the first of these, plus up to the second: half of it for a word with that many contexts.
_LEAST_WEIGHT, _RARE_WEIGHT, _HALF_RARE = 0.5, 1.2, 1000

# The rest of the vectors' size is left for the rotation.
_SHARE_OF_VECTORS = 0.8
_LEAST_BYTES = 16_384
_BYTES_PER_NGRAM = 12


def add_subwords(
    vectors: Floats, spellings: Spellings, contexts: Longs, strength: float, workers: int | None
) -> tuple[Floats, Guesser]:
    """Unit vectors with their spelling added, and the guesser. With a `strength` of 0 the vectors stay as they are.

    `contexts` is each word's number of distinct contexts. The fewer it has, the more it takes from its spelling.
    """
    units, placed = unit_rows(vectors.copy(), workers), np.asarray(vectors.any(axis=1))
    trust = (placed * contexts / (contexts + _HALF_TRUSTED)).astype(np.float32)
    coefficients = _ridge(spellings.features, units, trust, workers)
    weights = (strength * placed * spelling_weights(contexts)).astype(np.float32)
    bases, from_forms = np.zeros(0, np.int64), units[:0]
    if strength:
        shared = csr_array(diags_array(weights) @ spellings.features[:, : spellings.shared])
        ngrams = sparse_times(shared, coefficients[: spellings.shared], workers)
        endings = spellings.endings.additions(units, contexts, trust, workers)
        bases = np.intersect1d(spellings.endings.bases, np.flatnonzero(placed))
        # In the scale of the n-grams' rows, so that `without_spelling` takes it out along with them.
        from_forms = endings[bases] * (strength * spellings.lengths[bases] / weights[bases])[:, None]
        vectors = units

        def add(rows: slice) -> None:
            vectors[rows] += ngrams[rows] + np.float32(strength) * endings[rows]
            lengths = row_lengths(vectors[rows]) * spellings.lengths[rows]
            weights[rows] /= np.where(lengths > 0, lengths, np.inf)

        in_blocks(add, len(vectors), workers)
        unit_rows(vectors, workers)
    length = float(row_lengths(vectors).sum() / max(placed.sum(), 1))
    return vectors, _guesser(spellings, coefficients, bases, from_forms, weights, length, workers)


def spelling_weights(contexts: Longs) -> Doubles:
    weights: Doubles = _LEAST_WEIGHT + _RARE_WEIGHT / (1 + np.square(contexts / _HALF_RARE))
    return weights


def _ridge(features: csr_array, targets: Floats, trust: Floats, workers: int | None) -> Floats:
    """The coefficients, a row for each feature, by conjugate gradients on the dual problem, which is the smaller."""
    roots = np.sqrt(trust) * (np.diff(features.indptr) > 0)
    weighted = csr_array(diags_array(roots) @ features)
    transposed = weighted.T.tocsr()
    coefficients = np.empty((features.shape[1], targets.shape[1]), np.float32)

    def solve(first: int) -> None:
        columns = slice(first, first + PANEL)
        residual = targets[:, columns] * roots[:, None]
        solution, direction, error = np.zeros_like(residual), residual.copy(), np.vdot(residual, residual)
        floor = 1e-10 * error
        for _ in range(_STEPS):
            if error <= floor:
                break
            image = sparse_times(weighted, sparse_times(transposed, direction, 1), 1)
            image += _RIDGE * direction
            length = error / np.vdot(direction, image)
            solution += length * direction
            residual -= length * image
            error, last_error = np.vdot(residual, residual), error
            direction *= error / last_error
            direction += residual
        coefficients[:, columns] = sparse_times(transposed, solution, 1)

    spread(solve, range(0, targets.shape[1], PANEL), workers)
    return coefficients


def _guesser(
    spellings: Spellings,
    coefficients: Floats,
    bases: Longs,
    from_forms: Floats,
    weights: Floats,
    length: float,
    workers: int | None,
) -> Guesser:
    """One byte for each number, and as many rows as fit: first those of the `bases`, and then the groups."""
    width, first = coefficients.shape[1], len(bases)
    hashes = np.append(spellings.whole_words[bases], spellings.hashes)
    rows = np.append(np.arange(first), spellings.groups + first).astype(np.int32)
    most_bytes = max(_SHARE_OF_VECTORS * 4 * len(weights) * width - weights.nbytes, _LEAST_BYTES)
    size = int(np.searchsorted(np.cumsum(_BYTES_PER_NGRAM * np.bincount(rows) + width + 4), most_bytes))
    table, steps = np.empty((size, width), np.int8), np.empty(size, np.float32)
    _quantise(from_forms, table[:first], steps[:first], workers)
    _quantise(coefficients, table[first:], steps[first:], workers)
    steps[first:] *= spellings.shares[: len(steps[first:])]
    order = np.argsort(hashes, kind="stable")
    kept = order[rows[order] < size]
    return Guesser(hashes[kept], rows[kept], table, steps, first + spellings.shared, weights, length)


def _quantise(exact: Floats, table: NDArray[np.int8], steps: Floats, workers: int | None) -> None:
    """Fill the `table` from the first rows of `exact`, each in 127 `steps` to either side."""

    def fill(block: slice) -> None:
        rows = exact[: len(table)][block]
        steps[block] = np.abs(rows).max(axis=1) / 127
        table[block] = np.rint(rows / np.where(steps[block] > 0, steps[block], 1)[:, None])

    in_blocks(fill, len(table), workers)
