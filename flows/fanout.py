"""Cutting the whole-corpus stages into tasks, where the memory budget or a cluster calls for it."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from wordvec_tasks.stages.capacity import CELL_BYTES
from wordvec_tasks.stages.cooccurrence.count import MAX_POSITIONS
from wordvec_tasks.stages.cooccurrence.task import Counting, assemble_matrix, count_group, count_matrix, merge_rows
from wordvec_tasks.stages.similarity.task import Search, index_neighbors, search_share
from wordvec_tasks.store.artifact import Artifact

from .engine import Engine, gather

# A position's id and its place in the concordance, and as much again while shards are read and rows emitted.
_POSITION_BYTES = 16


def count(engine: Engine, stage: str, counting: Counting, positions: Sequence[int], cells: int) -> Artifact:
    """`positions` is each shard's tokens and documents together, and `cells` is what the matrix is expected to hold."""
    store, memory = engine.runtime.store, engine.runtime.memory
    fits = sum(positions) < MAX_POSITIONS and sum(positions) * _POSITION_BYTES + cells * CELL_BYTES <= memory
    if len(positions) == 1 or (fits and not engine.is_cluster) or store.find(counting.key()):
        return engine.submit(stage, "matrix", count_matrix, counting)()

    most = min(memory // engine.slots // _POSITION_BYTES, MAX_POSITIONS - 1)
    groups = gather(
        [
            engine.submit(stage, f"shards {start + 1}-{stop}", count_group, counting, start, stop)
            for start, stop in _groups(positions, most, engine.slots)
        ]
    )
    partials = [group["blocks"] for group in groups]
    blocks = counting.blocks(store)
    cuts = np.unique(np.linspace(0, len(blocks), 2 * engine.slots + 1).astype(int)).tolist()
    merged = gather(
        [
            engine.submit(stage, f"rows from {blocks[start].start}", merge_rows, counting, partials, start, stop)
            for start, stop in pairwise(cuts)
        ]
    )
    matrix = engine.submit(stage, "matrix", assemble_matrix, counting, [rows["blocks"] for rows in merged])()
    engine.discard([*groups, *merged])
    return matrix


def find_neighbors(engine: Engine, search: Search) -> Artifact:
    shares = engine.slots if engine.is_cluster and not engine.runtime.store.find(search.key()) else 0
    found = gather(
        [engine.submit("similarity", f"share {n + 1}/{shares}", search_share, search, n, shares) for n in range(shares)]
    )
    neighbors = engine.submit("similarity", "index", index_neighbors, search, found)()
    engine.discard(found)
    return neighbors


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
