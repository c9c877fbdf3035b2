"""Count the matrix in one task or, where the memory budget or a cluster calls for it, in several."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from wordvec_tasks.core.statistics import Statistics
from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.stages.base.engine import Engine, gather
from wordvec_tasks.stages.cooccurrence.count import MAX_POSITIONS
from wordvec_tasks.stages.cooccurrence.estimate import CELL_BYTES, expected_cells
from wordvec_tasks.stages.cooccurrence.settings import CooccurrenceSettings
from wordvec_tasks.stages.cooccurrence.task import Counting, count_group, count_matrix, is_counted, merge_rows
from wordvec_tasks.stages.cooccurrence.weights import Weights
from wordvec_tasks.stages.encode.task import EncodedShard
from wordvec_tasks.stages.vocabulary.task import Vocabulary, read_counts
from wordvec_tasks.store.artifact import Artifact

# A position's id and its place in the concordance, and as much again while shards are read and rows emitted.
_POSITION_BYTES = 16


def run(build: Build, vocabulary: list[Vocabulary], corpus: list[EncodedShard]) -> list[Artifact[Statistics]]:
    matrix = count(build.engine, vocabulary[0], corpus, build.section(CooccurrenceSettings))
    build.statistics |= matrix.stats
    return [matrix]


def count(
    engine: Engine, vocabulary: Vocabulary, corpus: list[EncodedShard], settings: CooccurrenceSettings
) -> Artifact[Statistics]:
    store, memory = engine.runtime.store, engine.runtime.memory
    counting = Counting(tuple(shard["corpus"] for shard in corpus), vocabulary, settings)
    positions = [shard.stats["positions"] for shard in corpus]
    cells = expected_cells(read_counts(store.path(vocabulary["vocabulary"])), Weights.of(settings).contexts)
    fits = sum(positions) < MAX_POSITIONS and sum(positions) * _POSITION_BYTES + cells * CELL_BYTES <= memory
    if len(corpus) == 1 or (fits and not engine.is_cluster) or is_counted(store, counting):
        return engine.submit("matrix", count_matrix, counting)()

    windows, blocks = counting.windows, counting.blocks(store)
    most = min(memory // engine.slots // _POSITION_BYTES, MAX_POSITIONS - 1)
    groups = [
        engine.submit(
            f"shards {start + 1}-{stop}", count_group, replace(windows, corpus=windows.corpus[start:stop]), blocks
        )
        for start, stop in _groups(positions, most, engine.slots)
    ]
    partials = [group["blocks"] for group in gather(groups)]
    cuts = np.unique(np.linspace(0, len(blocks), 2 * engine.slots + 1).astype(int)).tolist()
    merges = [
        engine.submit(f"rows from {blocks[start].start}", merge_rows, partials, windows.size, range(start, stop))
        for start, stop in pairwise(cuts)
    ]
    merged = [rows["blocks"] for rows in gather(merges)]
    matrix = engine.submit("matrix", count_matrix, counting, merged)()
    engine.discard([*partials, *merged])
    return matrix


def _groups(sizes: Sequence[int], most: int, slots: int) -> list[tuple[int, int]]:
    """Runs of shards of at most `most` positions each, in rounds that keep every slot busy."""
    rounds = -(-sum(sizes) // max(most * slots, 1))
    target = min(sum(sizes) / max(rounds * slots, 1), most)
    cuts, held = [0], 0
    for shard, size in enumerate(sizes):
        if held and (held >= target or held + size > most):
            cuts.append(shard)
            held = 0
        held += size
    return list(pairwise([*cuts, len(sizes)]))
