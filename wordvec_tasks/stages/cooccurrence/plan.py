"""Update the last matrix, or count a new one: in one task or, for a memory budget or a cluster, in several."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypedDict

import numpy as np

from wordvec_tasks.compute.arrays import Longs
from wordvec_tasks.compute.threads import spread
from wordvec_tasks.core.code import code_digest
from wordvec_tasks.core.statistics import Statistics
from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.stages.base.engine import Engine, gather
from wordvec_tasks.stages.cooccurrence.count import MAX_POSITIONS
from wordvec_tasks.stages.cooccurrence.estimate import CELL_BYTES, expected_cells
from wordvec_tasks.stages.cooccurrence.settings import CooccurrenceSettings, Weighting
from wordvec_tasks.stages.cooccurrence.task import (
    Counting,
    count_group,
    count_matrix,
    find_matrix,
    merge_rows,
    update_matrix,
)
from wordvec_tasks.stages.cooccurrence.updating import Shard
from wordvec_tasks.stages.cooccurrence.weights import Pairing, Weights
from wordvec_tasks.stages.encode.task import EncodedShard
from wordvec_tasks.stages.vocabulary.task import Vocabulary, read_counts
from wordvec_tasks.store.artifact import Artifact

# A position's id and its place in the concordance, and as much again while shards are read and rows emitted.
_POSITION_BYTES = 16


class _Counted(TypedDict):
    """The last matrix that was counted with some settings."""

    matrix: str
    shards: list[tuple[str, int]]


def run(
    build: Build, vocabulary: list[Vocabulary], corpus: list[EncodedShard], second: Weighting | None
) -> list[Artifact[Statistics]]:
    matrix = count(build.engine, vocabulary[0], corpus, build.section(CooccurrenceSettings), second)
    build.statistics |= matrix.stats
    return [matrix]


def count(
    engine: Engine,
    vocabulary: Vocabulary,
    corpus: list[EncodedShard],
    settings: CooccurrenceSettings,
    second: Weighting | None = None,
) -> Artifact[Statistics]:
    """`second` is another weighting that will be asked for."""
    store, shards = engine.runtime.store, [Shard(shard["corpus"], shard.stats["positions"]) for shard in corpus]
    word_counts = read_counts(store.path(vocabulary["vocabulary"]))
    pairing = Pairing.of(settings, second, word_counts) if second else None
    counting = Counting(tuple(shard.corpus for shard in shards), vocabulary, settings, pairing)
    subject, stamp = (
        f"last {settings.weighting} matrix",
        [counting.windows.settings.model_dump(), code_digest(__name__)],
    )
    last: _Counted | None = store.recall(subject, stamp)
    if len(shards) == 1 or find_matrix(store, counting.windows):
        matrix = engine.submit("matrix", count_matrix, counting)()
    else:
        matrix = (last and _update(engine, counting, shards, last)) or _recount(engine, counting, shards, word_counts)
    if (not last or last["matrix"] != matrix["matrix"]) and Weights.of(settings).can_restore(word_counts):
        store.remember(subject, stamp, _Counted(matrix=matrix["matrix"], shards=[(*shard,) for shard in shards]))
    return matrix


def _update(engine: Engine, counting: Counting, shards: list[Shard], last: _Counted) -> Artifact[Statistics] | None:
    store, old = engine.runtime.store, [Shard(*shard) for shard in last["shards"]]
    if not all(spread(store.holds, [last["matrix"], *{shard.corpus for shard in old}.difference(counting.corpus)])):
        return None
    total = sum(shard.positions for shard in shards)
    most = min(total // 2, engine.runtime.memory // (2 * _POSITION_BYTES), MAX_POSITIONS - 1)
    matrix = engine.submit("update", update_matrix, counting, last["matrix"], old, shards, most)()
    # One that no release holds has now served its purpose.
    if matrix.files and matrix["matrix"] != last["matrix"] and store.path(last["matrix"]).stat().st_nlink == 1:
        engine.discard([last["matrix"]])
    return matrix if matrix.files else None


def _recount(engine: Engine, counting: Counting, shards: list[Shard], word_counts: Longs) -> Artifact[Statistics]:
    store, memory, positions = engine.runtime.store, engine.runtime.memory, [shard.positions for shard in shards]
    cells = expected_cells(word_counts, Weights.of(counting.settings).contexts)
    fits = sum(positions) < MAX_POSITIONS and sum(positions) * _POSITION_BYTES + cells * CELL_BYTES <= memory
    if fits and not engine.is_cluster:
        return engine.submit("matrix", count_matrix, counting)()

    windows, blocks = counting.windows, counting.blocks(store)
    most = min(memory // engine.slots // _POSITION_BYTES, MAX_POSITIONS - 1)
    groups = []
    for start, stop in _groups(positions, most, engine.slots):
        group = replace(windows, corpus=windows.corpus[start:stop])
        groups.append(engine.submit(f"shards {start + 1}-{stop}", count_group, group, counting.pairing, blocks))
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
