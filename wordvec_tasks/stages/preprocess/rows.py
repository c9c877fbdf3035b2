"""Rows of tokens, held as numbers into a list of words."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Flags, Ids, Longs
from wordvec_tasks.compute.kernel import kernel
from wordvec_tasks.compute.simd import load, prefetch, store

_AT_ONCE = 8


@dataclass(frozen=True)
class Rows:
    """Row `r` is the words at `ids[offsets[r] : offsets[r + 1]]`. The offsets run from 0 to `len(ids)`."""

    offsets: Longs
    ids: Ids
    words: pa.StringArray

    def __add__(self, other: "Rows") -> "Rows":
        """These rows and then the others. A word of both is listed twice."""
        return Rows(
            np.concatenate([self.offsets, other.offsets[1:] + len(self.ids)]),
            np.concatenate([self.ids, other.ids + len(self.words)]),
            pa.concat_arrays([self.words, other.words]),
        )

    def expand(self, parts: "Rows", row_of: Longs) -> "Rows":
        """Replace each word `w` by the words in row `row_of[w]` of `parts`."""
        starts, lengths = parts.offsets[row_of].astype(np.int32), np.diff(parts.offsets)[row_of].astype(np.int32)
        offsets, ids = np.zeros_like(self.offsets), np.empty(_total(self.ids, lengths) + _AT_ONCE, np.int32)
        padded = np.append(parts.ids, np.zeros(_AT_ONCE, np.int32))
        _expand(self.offsets, self.ids, np.column_stack([starts, lengths]), padded, offsets, ids)
        return Rows(offsets, ids[:-_AT_ONCE], parts.words)

    def keep(self, wanted: Flags) -> tuple["Rows", Longs, Longs]:
        """Only the wanted words, renumbered by first appearance; how often each occurs; and how often each old one."""
        offsets, ids = np.zeros_like(self.offsets), np.empty(len(self.ids) + 1, np.int32)
        counts, order = np.zeros(len(wanted), np.int64), np.empty(len(wanted), np.int32)
        new_ids = np.full(len(wanted), -1, np.int32)
        order = order[: _keep(self.offsets, self.ids, wanted, new_ids, order, counts, offsets, ids)]
        return Rows(offsets, ids[: offsets[-1]], self.words.take(order)), counts[order], counts


@kernel
def _total(ids: Ids, lengths: Ids) -> int:
    total = 0
    for word in ids:
        total += lengths[np.uint32(word)]
    return total


@kernel
def _expand(offsets: Longs, ids: Ids, spans: Ids, parts: Ids, new_offsets: Longs, expanded: Ids) -> None:
    """`spans` has each id's start in `parts` and its length.

    Eight parts are always written, and kept only by moving on: a branch would be mispredicted at each comma.
    """
    size = 0
    for row in range(len(offsets) - 1):
        for place in range(offsets[row], offsets[row + 1]):
            prefetch(spans, 2 * ids[np.uint64(min(place + 32, len(ids) - 1))])
            prefetch(parts, spans[np.uint32(ids[np.uint64(min(place + 16, len(ids) - 1))]), 0])
            word = np.uint32(ids[np.uint64(place)])
            start, length = spans[word, 0], spans[word, 1]
            store(expanded, size, load(parts, start, _AT_ONCE))
            for step in range(_AT_ONCE, length):
                expanded[np.uint64(size + step)] = parts[np.uint64(start + step)]
            size += length
        new_offsets[row + 1] = size


@kernel
def _keep(
    offsets: Longs, ids: Ids, wanted: Flags, new_ids: Ids, order: Ids, counts: Longs, new_offsets: Longs, kept: Ids
) -> int:
    """Return how many wanted words occur, and list them in `order`. `new_ids` starts as -1, and `counts` as 0."""
    size = distinct = 0
    for row in range(len(offsets) - 1):
        for place in range(offsets[row], offsets[row + 1]):
            word = np.uint32(ids[np.uint64(place)])
            if counts[word] == 0 and wanted[word]:
                new_ids[word] = distinct
                order[distinct] = word
                distinct += 1
            counts[word] += 1
            kept[np.uint64(size)] = new_ids[word]
            size += new_ids[word] >= 0
        new_offsets[row + 1] = size
    return distinct
