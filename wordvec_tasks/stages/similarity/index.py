"""The table of every word's nearest neighbours."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Longs
from wordvec_tasks.compute.sparse import checked_counts
from wordvec_tasks.compute.threads import stream, usable_cores
from wordvec_tasks.core.errors import DataError, require_range
from wordvec_tasks.stages.similarity.cosine import inverse_norms
from wordvec_tasks.stages.similarity.dense import DenseSearch
from wordvec_tasks.stages.similarity.heaps import EMPTY, pack_zero_scores, unpack
from wordvec_tasks.stages.similarity.sparse import SparseSearch

SCHEMA = pa.schema({"id": pa.int32(), "rank": pa.int32(), "neighbor_id": pa.int32(), "score": pa.float32()})


def nearest_neighbors(rows: Any, top: int = 20, *, has_unk: bool = True, workers: int | None = None) -> pa.Table:
    """`id`, `rank`, `neighbor_id`, `score` for each row of a dense array or a sparse matrix.

    Scores descend and ties go to the lower id. A word itself is never listed, nor is UNK.
    """
    return neighbors_table(best_of_share(rows, top, has_unk, workers=workers))


def best_of_share(
    rows: Any, top: int, has_unk: bool, share: int = 0, shares: int = 1, workers: int | None = None
) -> Longs:
    """Each word's best `top` keys among one of `shares` equal shares of all pairs; `merge_best` joins shares."""
    require_range("top", top, 1)
    rows = checked_counts(rows) if hasattr(rows, "tocsr") else np.asarray(rows, np.float32)
    if rows.ndim != 2 or 0 in rows.shape:
        raise DataError(f"neighbours need a matrix with a row per word, not shape {rows.shape}")
    top, first_listed = min(top, rows.shape[0]), int(has_unk)

    # Zero rows tie with everything, so only the lowest of them can be listed, and all have those same neighbours.
    idle = np.flatnonzero(inverse_norms(rows) == 0)[top + 2 :]
    searched = np.delete(np.arange(rows.shape[0]), idle)
    active = rows[searched] if len(idle) else rows
    search = DenseSearch(active) if isinstance(active, np.ndarray) else SparseSearch(active)
    threads = workers or usable_cores()

    def search_part(thread: int) -> Longs:
        return search.search(top, first_listed, share + thread * shares, shares * threads)

    found = merge_best(stream(search_part, range(threads), threads))
    best = np.full((rows.shape[0], top), EMPTY, np.int64)
    # A key ends in the complement of its id, so renumbering is a subtraction.
    renumbering = searched - np.arange(len(searched))
    best[searched] = found - renumbering[np.where(found == EMPTY, 0, unpack(found)[1])]
    if share == 0:
        best[idle] = pack_zero_scores(np.arange(first_listed, first_listed + top))
    return best


def merge_best(shares: Iterable[Longs]) -> Longs:
    """The best keys of each word across shares, descending."""
    remaining = iter(shares)
    best = np.sort(next(remaining), axis=1)
    for share in remaining:
        best = np.sort(np.hstack([best, share]), axis=1)[:, -best.shape[1] :]
    return best[:, ::-1]


def neighbors_table(best: Longs) -> pa.Table:
    ids, ranks = np.nonzero(best != EMPTY)
    scores, neighbors = unpack(best[ids, ranks])
    return pa.table([ids.astype(np.int32), (ranks + 1).astype(np.int32), neighbors, scores], schema=SCHEMA)
