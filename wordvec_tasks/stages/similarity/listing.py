"""Which words may be listed as neighbours, in the index and in queries alike. It needs only NumPy."""

from collections.abc import Sequence

import numpy as np

from wordvec_tasks.compute.arrays import Array, Flags
from wordvec_tasks.stages.similarity.settings import SimilaritySettings

_USUAL_MIN_COUNT = 5
_ENOUGH_WORDS = 500


def live_ids(words: Sequence[str]) -> Flags:
    """False for retired ids, whose word is empty."""
    return np.fromiter(map(bool, words), np.bool_, len(words))


def listable_ids(counts: Array, words: Sequence[str], settings: SimilaritySettings, has_unk: bool) -> Flags:
    """True for each live word that occurs `min_count` times. The two most frequent always pass, so no list is empty."""
    candidates = live_ids(words) & (np.arange(len(words)) >= has_unk)
    listable: Flags = candidates & (counts >= least_listed_count(counts[candidates], settings))
    return listable


def least_listed_count(counts: Array, settings: SimilaritySettings) -> int:
    """What `min_count` comes to, given the counts of the words without UNK."""
    least = settings.min_count
    if least == "auto":
        least = _USUAL_MIN_COUNT if np.count_nonzero(counts >= _USUAL_MIN_COUNT) >= _ENOUGH_WORDS else 1
    return int(np.sort(counts)[-2:].min(initial=least))
