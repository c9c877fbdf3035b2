"""The co-occurrence matrix, a block of rows at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import add
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack

from wordvec_tasks.compute.arrays import Ids, Longs, offsets_of
from wordvec_tasks.compute.threads import spread
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.cooccurrence.kernels import BOUNDARY, count_rows, lay_out, sort_positions
from wordvec_tasks.stages.cooccurrence.settings import CooccurrenceSettings
from wordvec_tasks.stages.cooccurrence.weights import Weights
from wordvec_tasks.stages.encode.corpus import Corpus

MAX_POSITIONS = 2**31 - 1
"""Tokens and document ends that one concordance can hold."""

_CELLS_PER_BLOCK = 2_000_000
_TOKENS_PER_BLOCK = 250_000
_BLOCKS_FOR_BALANCE = 64


def count_cooccurrences(
    corpus: Corpus,
    size: int,
    settings: CooccurrenceSettings = CooccurrenceSettings(),
    *,
    has_unk: bool = True,
    workers: int | None = None,
) -> csr_array:
    """The `size` × `size` matrix to whose cell [centre, context] each pair of positions in a window adds."""
    weights = Weights.of(settings)
    concordance = Concordance.of([corpus], size, drop_unk=has_unk and settings.unk == "drop")
    blocks = row_blocks(np.diff(concordance.starts), weights)
    sums = vstack(spread(lambda rows: concordance.count(rows, weights), blocks, workers), format="csr")
    return csr_array((weights.finish(sums.data), sums.indices, sums.indptr), shape=sums.shape)


def row_blocks(word_counts: Longs, weights: Weights) -> list[range]:
    """Cut the rows into blocks that each hold few cells and a small share of the work."""
    weights.require_no_overflow(word_counts)
    tokens_per_block = max(word_counts.sum() / _BLOCKS_FOR_BALANCE, _TOKENS_PER_BLOCK)
    cost = most_cells(word_counts, len(word_counts), weights) / _CELLS_PER_BLOCK + word_counts / tokens_per_block
    cuts = np.flatnonzero(np.diff(np.cumsum(cost).astype(np.int64))) + 1
    return [range(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(word_counts)])]


def most_cells(word_counts: Longs, size: int, weights: Weights) -> Longs:
    """An upper bound on the cells in each word's row."""
    return np.minimum(word_counts * weights.contexts, size)


def add_blocks(blocks: Iterable[csr_array]) -> csr_array:
    """Sum like with like, so that a cell is copied log n times and only log n blocks are in memory."""
    sums: list[csr_array] = []
    for block in blocks:
        sums.append(block)
        while len(sums) > 1 and sums[-2].nnz <= 2 * sums[-1].nnz:
            sums.append(sums.pop() + sums.pop())
    return reduce(add, reversed(sums))


@dataclass(frozen=True)
class Concordance:
    """Where each word occurs: word `w` is at `positions[starts[w]:starts[w + 1]]` of `text`."""

    text: Ids
    positions: Ids
    starts: Longs

    @classmethod
    def of(cls, shards: Iterable[Corpus], size: int, *, drop_unk: bool) -> Self:
        texts, counts = [np.array([BOUNDARY], np.int32)], np.zeros(size, np.int64)
        for shard in shards:
            shard.require_ids_below(size)
            kept = shard.where(shard.ids != 0) if drop_unk else shard
            texts.append(np.empty(len(kept.ids) + len(kept.offsets) - 1, np.int32))
            lay_out(kept.ids, kept.offsets, texts[-1], counts)
        if sum(map(len, texts)) > MAX_POSITIONS:
            raise DataError("too many tokens to count at once; the `refresh` flow counts a corpus in groups")
        text = np.concatenate(texts)
        texts.clear()
        starts = offsets_of(counts)
        positions = np.empty(starts[-1], np.int32)
        sort_positions(text, starts[:-1].copy(), positions)
        return cls(text, positions, starts)

    def count(self, rows: range, weights: Weights) -> csr_array:
        """The given rows of the matrix, as int64 sums of `weights`."""
        size, starts = len(self.starts) - 1, self.starts[rows.start : rows.stop + 1]
        capacity = int(most_cells(np.diff(starts), size, weights).sum())
        data, indices = np.empty(capacity, np.int64), np.empty(capacity, np.int32)
        indptr = count_rows(self.text, self.positions, starts, weights.left, weights.right, size, data, indices)
        return csr_array((data[: indptr[-1]], indices[: indptr[-1]], indptr), (len(rows), size))
