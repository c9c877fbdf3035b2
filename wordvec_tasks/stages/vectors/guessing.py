"""Vectors from spelling alone, for words that have no id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wordvec_tasks.compute.arrays import Array, Floats, Longs, offsets_of
from wordvec_tasks.compute.row_sums import row_sums
from wordvec_tasks.stages.vectors.ngrams import Hashes, ngrams_of, word_hashes

_WORDS_PER_BLOCK = 2048
_MANY_WORDS = 20_000
_STORED = "hashes", "rows", "table", "scales", "shared", "weights", "length"


@dataclass(frozen=True)
class Guesser:
    """A word's guess points along the sum of the vectors of its n-grams."""

    hashes: Hashes
    """The n-grams that have a vector, ascending. Among them are whole words, for what they took from their forms."""
    rows: NDArray[np.int32]
    """Each n-gram's row of `table`. N-grams that occur in just the same words share one."""
    table: NDArray[np.int8]
    scales: Floats
    """What each row of `table` is multiplied by."""
    shared: int
    """Only the rows before this one went into the words' vectors. The others are of n-grams that occur just once."""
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

    def guess(self, words: Sequence[str], in_bulk: bool = False) -> Floats:
        """A row for each word. It is all zeros if the word shares no n-gram with the vocabulary."""
        sums = self._sums(words, False, in_bulk)
        lengths = np.sqrt(np.einsum("ij,ij->i", sums, sums))
        sums *= (self.length / np.where(lengths > 0, lengths, 1))[:, None]
        return sums

    def without_spelling(self, vectors: Floats, words: Sequence[str], ids: Longs) -> Floats:
        """The `vectors` of these `ids`, less what their n-grams and forms added: what their contexts say."""
        rows, sums = vectors[ids], self._sums([words[id] for id in ids.tolist()], True, len(ids) > _MANY_WORDS)
        sums *= (self.weights[ids] * rows.any(axis=1))[:, None]
        rows -= sums
        return rows

    def _sums(self, words: Sequence[str], as_fitted: bool, in_bulk: bool) -> Floats:
        sums = np.zeros((len(words), self.table.shape[1]), np.float32)
        for start in range(0, len(words) if len(self.hashes) else 0, _WORDS_PER_BLOCK):
            block = slice(start, start + _WORDS_PER_BLOCK)
            rows, offsets = self._rows_of(words[block], as_fitted)
            sums[block] = row_sums(self.table, rows, self.scales[rows], offsets, in_bulk)
        return sums if self.rotation is None else sums @ self.rotation

    def _rows_of(self, words: Sequence[str], as_fitted: bool) -> tuple[Array, Longs]:
        """The rows of the words' n-grams, word by word, and where each word's rows start."""
        (owners, hashes), rows_used = ngrams_of(words), self.shared if as_fitted else len(self.table)
        if as_fitted:
            owners, hashes = np.append(owners, np.arange(len(words))), np.append(hashes, word_hashes(words))
        # A search in order stays in the cache.
        order = np.argsort(hashes)
        owners, hashes = owners[order], hashes[order]
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        rows = self.rows[places]
        known = np.flatnonzero((self.hashes[places] == hashes) & (rows < rows_used))
        # NumPy sorts numbers of 16 bits in linear time.
        owners = owners[known].astype(np.uint16)
        return rows[known[np.argsort(owners, kind="stable")]], offsets_of(np.bincount(owners, minlength=len(words)))
