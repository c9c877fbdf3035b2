"""A corpus that fits the memory budget is counted by `count_matrix` alone.

A larger one, or one on a cluster, goes through `count_group` for each group of shards, `merge_rows` for each range of
rows, and then `count_matrix`. Both ways give the same bytes under the same key.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from scipy.sparse import csr_array

from wordvec_tasks.compute.threads import spread, stream
from wordvec_tasks.core.statistics import Statistics, has_unk
from wordvec_tasks.stages.cooccurrence.blocks import read_block, read_blocks, write_blocks, write_matrix
from wordvec_tasks.stages.cooccurrence.count import Concordance, add_blocks, row_blocks
from wordvec_tasks.stages.cooccurrence.settings import CooccurrenceSettings
from wordvec_tasks.stages.cooccurrence.weights import Weights
from wordvec_tasks.stages.encode.corpus import Corpus
from wordvec_tasks.stages.vocabulary.task import Vocabulary, read_counts
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Keyed, Runtime, cached
from wordvec_tasks.store.store import Store


@dataclass(frozen=True)
class Windows:
    """All that decides a matrix."""

    corpus: tuple[str, ...]
    size: int
    settings: CooccurrenceSettings


@dataclass(frozen=True)
class Counting:
    """What to count, and how."""

    corpus: tuple[str, ...]
    """The digests of the shards' `corpus` files."""
    vocabulary: Vocabulary
    settings: CooccurrenceSettings

    @property
    def windows(self) -> Windows:
        settings = self.settings if has_unk(self.vocabulary.stats) else self.settings.without("unk")
        return Windows(self.corpus, self.vocabulary.stats["size"], settings)

    def blocks(self, store: Store) -> list[range]:
        return row_blocks(read_counts(store.path(self.vocabulary["vocabulary"])), Weights.of(self.settings))


def count_matrix(runtime: Runtime, counting: Counting, merged: Sequence[str] = ()) -> Artifact[Statistics]:
    """From the shards' ids, or from the ranges of rows that were `merged` from them, to the file `matrix`."""
    return _matrix(runtime, counting.windows, Keyed((counting, merged), None))


def is_counted(store: Store, counting: Counting) -> bool:
    return store.find(_matrix.key(counting.windows, Keyed((counting, ()), None))) is not None


@cached
def count_group(runtime: Runtime, windows: Windows, blocks: list[range]) -> Artifact:
    """From some shards to the file `blocks`, their partial counts."""
    return _store_blocks(runtime.store, stream(_counter(runtime, windows), blocks, runtime.workers))


@cached
def merge_rows(runtime: Runtime, groups: list[str], size: int, numbers: range) -> Artifact:
    """Sum the row blocks with these numbers over the groups' `blocks` files."""

    def merge(number: int) -> csr_array:
        return add_blocks(read_block(runtime.store.path(group), number, size) for group in groups)

    return _store_blocks(runtime.store, stream(merge, numbers, runtime.workers))


@cached
def _matrix(runtime: Runtime, windows: Windows, route: Keyed[tuple[Counting, Sequence[str]]]) -> Artifact[Statistics]:
    store, (counting, merged) = runtime.store, route.value
    counted = [] if merged else spread(_counter(runtime, windows), counting.blocks(store), runtime.workers)

    def blocks() -> Iterator[csr_array]:
        yield from counted
        for rows in merged:
            yield from read_blocks(store.path(rows), windows.size)

    with store.draft() as draft:
        cells = write_matrix(draft, blocks, Weights.of(windows.settings))
        return Artifact({"matrix": store.adopt(draft)}, {"cells": cells})


def _counter(runtime: Runtime, windows: Windows) -> Callable[[range], csr_array]:
    shards = stream(Corpus.read, map(runtime.store.path, windows.corpus), runtime.workers)
    concordance = Concordance.of(shards, windows.size, drop_unk=windows.settings.unk == "drop")
    weights = Weights.of(windows.settings)
    return lambda rows: concordance.count(rows, weights)


def _store_blocks(store: Store, blocks: Iterator[csr_array]) -> Artifact:
    return Artifact({"blocks": store.put(lambda path: write_blocks(path, blocks))})
