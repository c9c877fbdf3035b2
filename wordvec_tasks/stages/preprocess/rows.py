"""Rows of tokens, held as numbers into a list of words."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Flags, Ids, Longs
from wordvec_tasks.compute.kernel import kernel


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

    def distinct(self) -> "Rows":
        """The same rows, with each word listed once."""
        encoded = self.words.dictionary_encode()
        return Rows(self.offsets, encoded.indices.to_numpy().take(self.ids), encoded.dictionary)

    def expand(self, parts: "Rows", row_of: Longs) -> "Rows":
        """Replace each word `w` by the words in row `row_of[w]` of `parts`."""
        spans = np.column_stack([parts.offsets[row_of], np.diff(parts.offsets)[row_of]]).astype(np.int32)
        total = int(spans[:, 1].take(self.ids).sum(dtype=np.int64))
        offsets, ids = np.zeros_like(self.offsets), np.empty(total, np.int32)
        _expand(self.offsets, self.ids, spans, parts.ids, offsets, ids)
        return Rows(offsets, ids, parts.words)

    def keep(self, wanted: Flags) -> tuple["Rows", Longs, Longs]:
        """Only the wanted words, renumbered by first appearance; how often each occurs; and how often each old one."""
        offsets, ids = np.zeros_like(self.offsets), np.empty(len(self.ids) + 1, np.int32)
        counts, order = np.zeros(len(wanted), np.int64), np.empty(len(wanted), np.int32)
        new_ids = np.full(len(wanted), -1, np.int32)
        order = order[: _keep(self.offsets, self.ids, wanted, new_ids, order, counts, offsets, ids)]
        return Rows(offsets, ids[: offsets[-1]], self.words.take(order)), counts[order], counts


@kernel
def _expand(offsets: Longs, ids: Ids, spans: Ids, parts: Ids, new_offsets: Longs, expanded: Ids) -> None:
    """`spans` has a start in `parts` and a length for each id."""
    size = 0
    for row in range(len(offsets) - 1):
        for place in range(offsets[row], offsets[row + 1]):
            word = np.uint32(ids[np.uint64(place)])
            part, end = np.int64(spans[word, 0]), size + spans[word, 1]
            while size < end:
                expanded[np.uint64(size)] = parts[np.uint64(part)]
                size += 1
                part += 1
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
