"""Vectors from spelling alone, for words that have no id. It needs only NumPy, since queries use it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wordvec_tasks.compute.arrays import Array, Floats, Longs
from wordvec_tasks.stages.vectors.ngrams import Hashes, ngrams_of

_WORDS_PER_BLOCK = 512
_STORED = "hashes", "rows", "table", "scales", "shared", "weights", "length"


@dataclass(frozen=True)
class Guesser:
    """A word's guess points along the sum of the vectors of its n-grams."""

    hashes: Hashes
    """The n-grams that have a vector, ascending."""
    rows: NDArray[np.int32]
    """Each n-gram's row of `table`. N-grams that occur in just the same words share one."""
    table: NDArray[np.int8]
    scales: Floats
    """What each row of `table` is multiplied by."""
    shared: int
    """The rows before this one belong to n-grams that occur more than once. Only those went into the words' vectors."""
    weights: Floats
    """For each id, how many times the sum of its shared n-grams is part of its vector."""
    length: float
    """The length of a guess: the mean length of the words' vectors."""
    rotation: Floats | None = None
    """The one that was applied to the words' vectors. The table is stored without it."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], rotation: Floats | None = None) -> Self:
        """From the arrays of a release's `subwords.npz`, and that of its `rotation.npz` if it has one."""
        hashes, rows, table, scales, shared, weights, length = (arrays[name] for name in _STORED)
        return cls(hashes, rows, table, scales, shared.item(), weights, length.item(), rotation)

    def arrays(self) -> dict[str, Array]:
        return {name: np.atleast_1d(getattr(self, name)) for name in _STORED}

    def guess(self, words: Sequence[str]) -> Floats:
        """A row for each word. It is all zeros if the word shares no n-gram with the vocabulary."""
        sums = self._sums(words, len(self.table))
        lengths = np.sqrt(np.einsum("ij,ij->i", sums, sums))
        sums *= (self.length / np.where(lengths > 0, lengths, 1))[:, None]
        return sums

    def without_spelling(self, vectors: Floats, words: Sequence[str], ids: Longs) -> Floats:
        """The `vectors` of these `ids`, less what their n-grams added: what their contexts say."""
        rows, sums = vectors[ids], self._sums([words[id] for id in ids.tolist()], self.shared)
        sums *= (self.weights[ids] * rows.any(axis=1))[:, None]
        rows -= sums
        return rows

    def _sums(self, words: Sequence[str], rows_used: int) -> Floats:
        sums = np.zeros((len(words), self.table.shape[1]), np.float32)
        for start in range(0, len(words) if len(self.hashes) else 0, _WORDS_PER_BLOCK):
            block = slice(start, start + _WORDS_PER_BLOCK)
            self._add_ngrams(words[block], rows_used, sums[block])
        return sums if self.rotation is None else sums @ self.rotation

    def _add_ngrams(self, words: Sequence[str], rows_used: int, sums: Floats) -> None:
        owners, hashes = ngrams_of(words)
        # A search in order stays in the cache.
        order = np.argsort(hashes)
        owners, hashes = owners[order], hashes[order]
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        known = (self.hashes[places] == hashes) & (self.rows[places] < rows_used)
        owners, rows = owners[known], self.rows[places[known]]
        rows = rows[np.argsort(owners, kind="stable")]
        sizes = np.bincount(owners, minlength=len(words))
        starts = np.cumsum(sizes) - sizes
        # Words with the same number of known n-grams make one rectangular product.
        for size in np.unique(sizes[sizes > 0]):
            alike = np.flatnonzero(sizes == size)
            picked = rows[starts[alike, None] + np.arange(size)]
            sums[alike] = np.matmul(self.scales[picked][:, None, :], self.table[picked].astype(np.float32))[:, 0]
