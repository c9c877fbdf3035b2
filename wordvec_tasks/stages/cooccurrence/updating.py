"""A matrix from an earlier one and the documents that differ. Sums are whole numbers, so this equals a recount."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from wordvec_tasks.compute.arrays import Array, offsets_of
from wordvec_tasks.compute.threads import stream
from wordvec_tasks.stages.cooccurrence.count import Concordance
from wordvec_tasks.stages.cooccurrence.weights import Weights
from wordvec_tasks.stages.encode.corpus import Corpus


class Shard(NamedTuple):
    corpus: str
    """The digest of its ids."""
    positions: int


@dataclass(frozen=True)
class Difference:
    removed: list[Corpus]
    added: list[Corpus]


def find_difference(
    old: Sequence[Shard], new: Sequence[Shard], read: Callable[[str], Corpus], most: int, workers: int
) -> Difference | None:
    """None if more than `most` positions differ, since a recount is then about as quick."""
    removed, added = list((Counter(old) - Counter(new)).elements()), list((Counter(new) - Counter(old)).elements())
    # When a word gains or loses its id, shards of the same length differ in a few documents only.
    by_length = {shard.positions: shard for shard in removed}
    pairs = [(by_length.pop(shard.positions), shard) for shard in added if shard.positions in by_length]
    for before, after in pairs:
        removed.remove(before)
        added.remove(after)
    left = most - sum(shard.positions for shard in [*removed, *added])
    if left < 0:
        return None
    difference = Difference(*([read(shard.corpus) for shard in shards] for shards in (removed, added)))
    for then, now in stream(lambda pair: _differing(read(pair[0].corpus), read(pair[1].corpus)), pairs, workers):
        if (left := left - len(then.ids) - len(now.ids)) < 0:
            return None
        difference.removed.append(then)
        difference.added.append(now)
    return difference


def updater(
    old: csr_array, difference: Difference, size: int, weights: Weights, drop_unk: bool
) -> Callable[[range], csr_array]:
    """A function from a block of rows to their new sums. `old` is a finished matrix, of any size."""
    width = max(size, old.shape[0])
    removed, added = (Concordance.of(side, width, drop_unk=drop_unk) for side in (difference.removed, difference.added))
    starts = np.pad(old.indptr, (0, width - old.shape[0]), "edge")

    def update(rows: range) -> csr_array:
        indptr = starts[rows.start : rows.stop + 1]
        cells = slice(indptr[0], indptr[-1])
        before = csr_array(
            (weights.restore(old.data[cells]), old.indices[cells], indptr - indptr[0]), (len(rows), width)
        )
        # SciPy leaves out the cells that come to zero.
        sums = before + (added.count(rows, weights) - removed.count(rows, weights))
        return csr_array((sums.data, sums.indices, sums.indptr), (len(rows), size))

    return update


def _differing(old: Corpus, new: Corpus) -> Iterable[Corpus]:
    """The documents of each that are not the same in the other."""
    if not np.array_equal(old.offsets, new.offsets):
        return old, new
    documents = np.unique(np.searchsorted(old.offsets, np.flatnonzero(old.ids != new.ids), side="right") - 1)
    lengths = np.diff(old.offsets)[documents]
    offsets = offsets_of(lengths)
    places: Array = np.arange(offsets[-1]) + np.repeat(old.offsets[documents] - offsets[:-1], lengths)
    return Corpus(old.ids[places], offsets), Corpus(new.ids[places], offsets)
