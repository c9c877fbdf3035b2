"""The n-grams and the endings of a vocabulary. They need no vectors, so they are found while the SVD runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from wordvec_tasks.compute.arrays import Floats, Longs
from wordvec_tasks.stages.vectors.endings import Endings
from wordvec_tasks.stages.vectors.ngrams import Hashes, ngrams_of, word_hashes

_RARITY = 0.22
"""An n-gram's feature is the number of its occurrences in the vocabulary to minus this power."""


@dataclass(frozen=True)
class Spellings:
    """N-grams that occur in just the same words form a group, which is one feature."""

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
    endings: Endings
    whole_words: Hashes

    @classmethod
    def of(cls, words: Sequence[str]) -> Self:
        """An empty word takes no part."""
        words = [word if _is_spelled(word) else "" for word in words]
        owners, found = ngrams_of(words)
        hashes, ngrams, uses = np.unique(found, return_inverse=True, return_counts=True)
        # The sum of its words' hashes tells an n-gram's group, whatever the order of the words.
        signatures, whole_words = np.zeros(len(hashes), np.uint64), word_hashes(words)
        np.add.at(signatures, ngrams, whole_words[owners])
        _, firsts, groups, sizes = np.unique(signatures, return_index=True, return_inverse=True, return_counts=True)
        order = np.argsort(-uses[firsts], kind="stable")
        firsts, groups, sizes = firsts[order], np.argsort(order)[groups], sizes[order]

        shares, columns = (uses[firsts] ** -_RARITY / np.sqrt(sizes)).astype(np.float32), groups[ngrams]
        features = csr_array((shares[columns], (owners, columns)), (len(words), len(firsts)))
        lengths = np.sqrt(features.power(2).sum(axis=1))
        features.data /= np.repeat(lengths, np.diff(features.indptr))
        shared = int(np.count_nonzero(uses[firsts] > 1))
        return cls(features, lengths, shared, hashes, groups, shares, Endings.of(words), whole_words)


def _is_spelled(word: str) -> bool:
    """Numbers and codes that look alike need not mean anything alike."""
    return not (word.isnumeric() or any(map(str.isdigit, word)))
