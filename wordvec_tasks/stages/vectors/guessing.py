"""Vectors from spelling alone, for words that have no id. It needs only NumPy, since queries use it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wordvec_tasks.compute.arrays import Array, Floats
from wordvec_tasks.stages.vectors.ngrams import Hashes, ngrams_of

_WORDS_PER_BLOCK = 512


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
    length: float
    """The length of a guess: the mean length of the words' vectors."""
    rotation: Floats | None = None
    """The one that was applied to the words' vectors. The table is stored without it."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], rotation: Floats | None = None) -> Self:
        """From the arrays of a release's `subwords.npz`, and that of its `rotation.npz` if it has one."""
        hashes, rows, table, scales = (arrays[name] for name in ("hashes", "rows", "table", "scales"))
        return cls(hashes, rows, table, scales, float(arrays["length"][0]), rotation)

    def arrays(self) -> dict[str, Array]:
        length = np.array([self.length], np.float32)
        return {"hashes": self.hashes, "rows": self.rows, "table": self.table, "scales": self.scales, "length": length}

    def guess(self, words: Sequence[str]) -> Floats:
        """A row for each word. It is all zeros if the word shares no n-gram with the vocabulary."""
        sums = np.zeros((len(words), self.table.shape[1]), np.float32)
        for start in range(0, len(words) if len(self.hashes) else 0, _WORDS_PER_BLOCK):
            block = slice(start, start + _WORDS_PER_BLOCK)
            self._add_ngrams(words[block], sums[block])
        lengths = np.sqrt(np.einsum("ij,ij->i", sums, sums))
        sums *= (self.length / np.where(lengths > 0, lengths, 1))[:, None]
        return sums if self.rotation is None else sums @ self.rotation

    def _add_ngrams(self, words: Sequence[str], sums: Floats) -> None:
        owners, hashes = ngrams_of(words)
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        known = self.hashes[places] == hashes
        owners, rows = owners[known], self.rows[places[known]]
        rows = rows[np.argsort(owners, kind="stable")]
        sizes = np.bincount(owners, minlength=len(words))
        starts = np.cumsum(sizes) - sizes
        # Words with the same number of known n-grams make one rectangular product.
        for size in np.unique(sizes[sizes > 0]):
            alike = np.flatnonzero(sizes == size)
            picked = rows[starts[alike, None] + np.arange(size)]
            sums[alike] = np.matmul(self.scales[picked][:, None, :], self.table[picked].astype(np.float32))[:, 0]
