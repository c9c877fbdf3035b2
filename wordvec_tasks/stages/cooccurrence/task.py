"""A corpus that fits the memory budget is counted by `count_matrix` alone.

A larger one, or one on a cluster, goes through `count_group` for each group of shards, `merge_rows` for each range of
rows, and then `count_matrix`. After a small change, `update_matrix` starts from an earlier matrix. All three ways give
the same bytes under the same key.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from scipy.sparse import csr_array

from wordvec_tasks.compute.threads import spread, stream
from wordvec_tasks.core.statistics import Statistics, has_unk
from wordvec_tasks.stages.cooccurrence.blocks import Sums, read_block, read_blocks, write_blocks, write_matrix
from wordvec_tasks.stages.cooccurrence.count import Concordance, add_blocks, row_blocks
from wordvec_tasks.stages.cooccurrence.estimate import CELL_BYTES
from wordvec_tasks.stages.cooccurrence.settings import CooccurrenceSettings, Weighting
from wordvec_tasks.stages.cooccurrence.updating import Shard, find_difference, updater
from wordvec_tasks.stages.cooccurrence.weights import Pairing, Weights
from wordvec_tasks.stages.encode.corpus import Corpus
from wordvec_tasks.stages.vocabulary.task import Vocabulary, read_counts
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Keyed, Runtime, cached
from wordvec_tasks.store.npz import map_matrix
from wordvec_tasks.store.store import Store


@dataclass(frozen=True)
class Windows:
    """All that decides a matrix."""

    corpus: tuple[str, ...]
    size: int
    settings: CooccurrenceSettings

    def weighted(self, weighting: Weighting) -> "Windows":
        return replace(self, settings=self.settings.model_copy(update={"weighting": weighting}))


@dataclass(frozen=True)
class Counting:
    """What to count, and how."""

    corpus: tuple[str, ...]
    """The digests of the shards' `corpus` files."""
    vocabulary: Vocabulary
    settings: CooccurrenceSettings
    pairing: Pairing | None = None
    """A second weighting to count in the same pass. Its matrix is left in the cache."""

    @property
    def windows(self) -> Windows:
        settings = self.settings if has_unk(self.vocabulary.stats) else self.settings.without("unk")
        return Windows(self.corpus, self.vocabulary.stats["size"], settings)

    def blocks(self, store: Store) -> list[range]:
        return row_blocks(read_counts(store.path(self.vocabulary["vocabulary"])), Weights.of(self.settings))


def count_matrix(runtime: Runtime, counting: Counting, merged: Sequence[str] = ()) -> Artifact[Statistics]:
    """From the shards' ids, or from the ranges of rows that were `merged` from them, to the file `matrix`."""
    store, windows, pairing = runtime.store, counting.windows, counting.pairing
    if found := find_matrix(store, windows):
        return found
    counted = [] if merged else spread(_counter(runtime, windows, pairing), counting.blocks(store), runtime.workers)

    def blocks() -> Iterator[csr_array]:
        yield from counted
        for rows in merged:
            yield from read_blocks(store.path(rows), windows.size)

    if pairing is None:
        return _matrix(runtime, windows, Keyed(Sums(blocks), None))
    both = [(windows, pairing.first_sums), (windows.weighted(pairing.second), pairing.second_sums)]
    return spread(lambda one: _matrix(runtime, one[0], Keyed(Sums(blocks, one[1]), None)), both, runtime.workers)[0]


def update_matrix(
    runtime: Runtime, counting: Counting, matrix: str, old: list[Shard], new: list[Shard], most: int
) -> Artifact[Statistics]:
    """From the `matrix` of the `old` shards. The result has no file if more than `most` positions differ."""
    store, windows = runtime.store, counting.windows
    difference = find_difference(old, new, lambda digest: Corpus.read(store.path(digest)), most, runtime.workers)
    if difference is None:
        return Artifact({}, built=0)
    earlier, weights, rows = map_matrix(store.path(matrix)), Weights.of(windows.settings), counting.blocks(store)
    update = updater(earlier, difference, windows.size, weights, windows.settings.unk == "drop")
    # A matrix that is too large to hold is added up again for each of its three arrays.
    held = spread(update, rows, runtime.workers) if 2 * earlier.nnz * CELL_BYTES <= runtime.memory else None
    return _matrix(runtime, windows, Keyed(Sums(lambda: held or stream(update, rows, runtime.workers)), None))


def find_matrix(store: Store, windows: Windows) -> Artifact[Statistics] | None:
    return store.find(_matrix.key(windows, Keyed(Sums(list), None)))


@cached
def count_group(runtime: Runtime, windows: Windows, pairing: Pairing | None, blocks: list[range]) -> Artifact:
    """From some shards to the file `blocks`, their partial counts."""
    return _store_blocks(runtime.store, stream(_counter(runtime, windows, pairing), blocks, runtime.workers))


@cached
def merge_rows(runtime: Runtime, groups: list[str], size: int, numbers: range) -> Artifact:
    """Sum the row blocks with these numbers over the groups' `blocks` files."""

    def merge(number: int) -> csr_array:
        return add_blocks(read_block(runtime.store.path(group), number, size) for group in groups)

    return _store_blocks(runtime.store, stream(merge, numbers, runtime.workers))


@cached
def _matrix(runtime: Runtime, windows: Windows, sums: Keyed[Sums]) -> Artifact[Statistics]:
    with runtime.store.draft() as draft:
        cells = write_matrix(draft, sums.value, Weights.of(windows.settings))
        return Artifact({"matrix": runtime.store.adopt(draft)}, {"cells": cells})


def _counter(runtime: Runtime, windows: Windows, pairing: Pairing | None) -> Callable[[range], csr_array]:
    shards = stream(Corpus.read, map(runtime.store.path, windows.corpus), runtime.workers)
    concordance = Concordance.of(shards, windows.size, drop_unk=windows.settings.unk == "drop")
    weights = pairing.weights(windows.settings) if pairing else Weights.of(windows.settings)
    return lambda rows: concordance.count(rows, weights)


def _store_blocks(store: Store, blocks: Iterator[csr_array]) -> Artifact:
    return Artifact({"blocks": store.put(lambda path: write_blocks(path, blocks))})
