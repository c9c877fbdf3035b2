"""A corpus that fits the memory budget is counted by `count_matrix` alone.

A larger one, or one on a cluster, goes through `count_group` for each group of shards, `merge_rows` for each range of
rows, and `assemble_matrix`. Both ways give the same bytes under the same key.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from scipy.sparse import csr_array

from wordvec_tasks.compute.threads import spread, stream
from wordvec_tasks.stage import Runtime, stage_task
from wordvec_tasks.stages.cooccurrence.blocks import read_block, read_blocks, write_blocks, write_matrix
from wordvec_tasks.stages.cooccurrence.count import Concordance, add_blocks, row_blocks
from wordvec_tasks.stages.cooccurrence.settings import CooccurrenceSettings
from wordvec_tasks.stages.cooccurrence.weights import Weights
from wordvec_tasks.stages.encode.corpus import Corpus
from wordvec_tasks.stages.vocabulary.task import read_counts
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.keys import Recipe
from wordvec_tasks.store.store import Store

RECIPE = Recipe("cooccurrence", uses=("encode",))


@dataclass(frozen=True)
class Counting:
    """All that decides a matrix."""

    corpus: tuple[str, ...]
    """The digests of the shards' `corpus` files."""
    vocabulary: Artifact
    settings: CooccurrenceSettings

    @property
    def size(self) -> int:
        return int(self.vocabulary.stats["size"])

    @property
    def drops_unk(self) -> bool:
        return self.settings.unk == "drop" and bool(self.vocabulary.stats["unk"])

    def key(self, *step: object) -> str:
        settings = self.settings.model_dump(exclude={"unk"})
        return RECIPE.key("count", self.corpus, self.size, self.drops_unk, settings, step)

    def blocks(self, store: Store) -> list[range]:
        return row_blocks(read_counts(store.path(self.vocabulary["vocabulary"])), Weights.of(self.settings))


@stage_task
def count_matrix(runtime: Runtime, counting: Counting) -> Artifact:
    """From the shards' ids to the file `matrix`."""

    def build() -> Artifact:
        blocks = spread(_counter(runtime, counting), counting.blocks(runtime.store), runtime.workers)
        return _store_matrix(runtime.store, counting, lambda: iter(blocks))

    return runtime.store.cached(counting.key(), build)


@stage_task
def count_group(runtime: Runtime, counting: Counting, start: int, stop: int) -> Artifact:
    """From the shards `start` to `stop` to the file `blocks`, their partial counts."""
    store, group = runtime.store, replace(counting, corpus=counting.corpus[start:stop])

    def build() -> Artifact:
        return _store_blocks(store, stream(_counter(runtime, group), counting.blocks(store), runtime.workers))

    return store.cached(group.key("group", counting.vocabulary["vocabulary"]), build)


@stage_task
def merge_rows(runtime: Runtime, counting: Counting, groups: list[str], start: int, stop: int) -> Artifact:
    """Sum the row blocks `start` to `stop` over the groups' `blocks` files."""
    store = runtime.store

    def merge(number: int) -> csr_array:
        return add_blocks(read_block(store.path(group), number, counting.size) for group in groups)

    def build() -> Artifact:
        return _store_blocks(store, stream(merge, range(start, stop), runtime.workers))

    return store.cached(counting.key("merge", groups, start, stop), build)


@stage_task
def assemble_matrix(runtime: Runtime, counting: Counting, merged: list[str]) -> Artifact:
    """From the merged ranges of rows, in order, to the file `matrix`."""
    store = runtime.store

    def blocks() -> Iterator[csr_array]:
        for rows in merged:
            yield from read_blocks(store.path(rows), counting.size)

    return store.cached(counting.key(), lambda: _store_matrix(store, counting, blocks))


def _counter(runtime: Runtime, counting: Counting) -> Callable[[range], csr_array]:
    shards = stream(Corpus.read, map(runtime.store.path, counting.corpus), runtime.workers)
    concordance = Concordance.of(shards, counting.size, drop_unk=counting.drops_unk)
    weights = Weights.of(counting.settings)
    return lambda rows: concordance.count(rows, weights)


def _store_blocks(store: Store, blocks: Iterator[csr_array]) -> Artifact:
    return Artifact({"blocks": store.put(lambda path: write_blocks(path, blocks))})


def _store_matrix(store: Store, counting: Counting, blocks: Callable[[], Iterator[csr_array]]) -> Artifact:
    with store.draft() as draft:
        cells = write_matrix(draft, blocks, Weights.of(counting.settings))
        return Artifact({"matrix": store.adopt(draft)}, {"cells": cells})
