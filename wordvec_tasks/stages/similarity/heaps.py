"""Each word's best neighbours so far, as a heap of int64 keys.

A key packs a float32 score and an id so that a larger key is a better neighbour: the higher score, then the lower id.
"""

import numpy as np

from wordvec_tasks.compute.arrays import Floats, Ids, Longs
from wordvec_tasks.compute.kernel import kernel

EMPTY = -(2**63)

_LOW_BITS = 2**31 - 1
_NO_SCORE = -2.0


def empty_heaps(words: int, top: int) -> Longs:
    return np.full((words, top), EMPTY, np.int64)


def pack_zero_scores(ids: Longs) -> Longs:
    return _LOW_BITS - ids


def unpack(keys: Longs) -> tuple[Floats, Ids]:
    ordered = (keys >> 32).astype(np.int32)
    scores = np.where(ordered < 0, ordered ^ _LOW_BITS, ordered).view(np.float32)
    return scores, (_LOW_BITS - (keys & _LOW_BITS)).astype(np.int32)


@kernel
def offer(heaps: Longs, word: int, score: float, neighbor: int) -> float:
    """Keep `neighbor` if it beats the worst that `word` has. Returns the score that the next one must reach."""
    # Adding zero turns -0.0 into 0.0. Flipping a negative float's low bits makes its bits sort like its value.
    bits = np.int64(np.float32(np.float32(score) + np.float32(0)).view(np.int32))
    key = (bits ^ _LOW_BITS if bits < 0 else bits) << 32 | (_LOW_BITS - neighbor)
    top = heaps.shape[1]
    if key > heaps[word, 0]:
        slot = 0
        while 2 * slot + 1 < top:
            left = 2 * slot + 1
            child = left + int(heaps[word, min(left + 1, top - 1)] < heaps[word, left])
            if heaps[word, child] >= key:
                break
            heaps[word, slot] = heaps[word, child]
            slot = child
        heaps[word, slot] = key
    if heaps[word, 0] == EMPTY:
        return _NO_SCORE
    worst = heaps[word, 0] >> 32
    return float(np.int32(worst ^ _LOW_BITS if worst < 0 else worst).view(np.float32))
