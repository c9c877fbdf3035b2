"""What spelling says about a word: vectors for character n-grams, fitted to the words' vectors by ridge regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array, diags_array

from wordvec_tasks.compute.arrays import Doubles, Floats, Longs
from wordvec_tasks.compute.threads import spread
from wordvec_tasks.stages.vectors.endings import add_endings
from wordvec_tasks.stages.vectors.guessing import Guesser
from wordvec_tasks.stages.vectors.ngrams import Hashes, ngrams_of, word_hashes
from wordvec_tasks.stages.vectors.products import PANEL, row_lengths, sparse_times, unit_rows

_RIDGE = 2
_STEPS = 6
_RARITY = 0.22
"""An n-gram's feature is the number of its occurrences in the vocabulary to minus this power."""
_HALF_TRUSTED = 60
"""A word with this many distinct contexts gets half its weight in the fit."""
# The weight of spelling is the first of these, plus up to the second: half of it for a word with that many contexts.
_LEAST_WEIGHT, _RARE_WEIGHT, _HALF_RARE = 0.5, 2.0, 1000
_ENDING_WEIGHT = 1.8

# The rest of the vectors' size is left for the rotation.
_SHARE_OF_VECTORS = 0.8
_LEAST_BYTES = 16_384
_BYTES_PER_NGRAM = 12


@dataclass(frozen=True)
class Spellings:
    """The n-grams of a vocabulary. Those that occur in just the same words form a group, which is one feature."""

    features: csr_array
    """A row for each word, of length 1 or 0, and a column for each group. Groups in more words come first."""
    lengths: Floats
    """What each row of `features` was divided by."""
    shared: int
    """The number of groups that occur more than once."""
    hashes: Hashes
    groups: Longs
    """The group of each of `hashes`."""
    shares: Floats
    """For each group, what turns its coefficients into the vector of one of its n-grams."""

    @classmethod
    def of(cls, words: Sequence[str]) -> Self:
        owners, found = ngrams_of(words)
        hashes, ngrams, uses = np.unique(found, return_inverse=True, return_counts=True)
        # The sum of its words' hashes tells an n-gram's group, whatever the order of the words.
        signatures = np.zeros(len(hashes), np.uint64)
        np.add.at(signatures, ngrams, word_hashes(words)[owners])
        _, firsts, groups, sizes = np.unique(signatures, return_index=True, return_inverse=True, return_counts=True)
        order = np.argsort(-uses[firsts], kind="stable")
        firsts, groups, sizes = firsts[order], np.argsort(order)[groups], sizes[order]

        shares, columns = (uses[firsts] ** -_RARITY / np.sqrt(sizes)).astype(np.float32), groups[ngrams]
        features = csr_array((shares[columns], (owners, columns)), (len(words), len(firsts)))
        lengths = np.sqrt(features.power(2).sum(axis=1))
        features.data /= np.repeat(lengths, np.diff(features.indptr))
        shared = int(np.count_nonzero(uses[firsts] > 1))
        return cls(features, lengths, shared, hashes, groups, shares)


def add_subwords(
    vectors: Floats, words: Sequence[str], contexts: Longs, strength: float, workers: int | None
) -> tuple[Floats, Guesser]:
    """Unit vectors with their spelling added, and the guesser. With a `strength` of 0 the vectors stay as they are.

    `contexts` is each word's number of distinct contexts. The fewer it has, the more it takes from its spelling.
    """
    units, placed = unit_rows(vectors.copy()), np.asarray(vectors.any(axis=1))
    words = [word if used and _is_spelled(word) else "" for word, used in zip(words, placed, strict=True)]
    spellings = Spellings.of(words)
    coefficients = _ridge(spellings.features, units, contexts / (contexts + _HALF_TRUSTED), workers)
    weights = (strength * spelling_weights(contexts)).astype(np.float32)
    if strength:
        shared = csr_array(diags_array(weights) @ spellings.features[:, : spellings.shared])
        vectors = sparse_times(shared, coefficients[: spellings.shared], workers) + units
        add_endings(vectors, units, words, strength * _ENDING_WEIGHT)
        weights /= np.where(spellings.lengths > 0, row_lengths(vectors) * spellings.lengths, np.inf)
        unit_rows(vectors)
    length = float(row_lengths(vectors).sum() / max(placed.sum(), 1))
    return vectors, _guesser(spellings, coefficients, weights, length)


def spelling_weights(contexts: Longs) -> Doubles:
    weights: Doubles = _LEAST_WEIGHT + _RARE_WEIGHT / (1 + np.square(contexts / _HALF_RARE))
    return weights


def _is_spelled(word: str) -> bool:
    """Numbers and codes that look alike need not mean anything alike."""
    return not (word.isnumeric() or any(map(str.isdigit, word)))


def _ridge(features: csr_array, targets: Floats, trust: Doubles, workers: int | None) -> Floats:
    """The coefficients, a row for each feature, by conjugate gradients on the dual problem, which is the smaller."""
    roots = np.sqrt(trust).astype(np.float32) * (np.diff(features.indptr) > 0)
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


def _guesser(spellings: Spellings, coefficients: Floats, weights: Floats, length: float) -> Guesser:
    """One byte for each number, and as many groups as fit."""
    most_bytes = max(_SHARE_OF_VECTORS * 4 * len(weights) * coefficients.shape[1] - weights.nbytes, _LEAST_BYTES)
    costs = _BYTES_PER_NGRAM * np.bincount(spellings.groups) + coefficients.shape[1] + 4
    rows = int(np.searchsorted(np.cumsum(costs), most_bytes))
    table, kept = coefficients[:rows], spellings.groups < rows
    steps = np.maximum(table.max(axis=1), -table.min(axis=1)) / 127
    table /= np.where(steps > 0, steps, 1)[:, None]
    quantised = np.rint(table, out=table).astype(np.int8)
    scales = steps * spellings.shares[:rows]
    groups = spellings.groups[kept].astype(np.int32)
    return Guesser(spellings.hashes[kept], groups, quantised, scales, spellings.shared, weights, length)
