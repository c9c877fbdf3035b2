"""The table of every word's nearest neighbours."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Flags, Longs
from wordvec_tasks.compute.sparse import checked_counts
from wordvec_tasks.compute.threads import stream, usable_cores
from wordvec_tasks.core.errors import DataError, require_range
from wordvec_tasks.stages.similarity.cosine import inverse_norms
from wordvec_tasks.stages.similarity.dense import DenseSearch
from wordvec_tasks.stages.similarity.heaps import EMPTY, pack_zero_scores, unpack
from wordvec_tasks.stages.similarity.sparse import SparseSearch

SCHEMA = pa.schema({"id": pa.int32(), "rank": pa.int32(), "neighbor_id": pa.int32(), "score": pa.float32()})


def nearest_neighbors(
    rows: Any, top: int = 20, *, has_unk: bool = True, listable: Flags | None = None, workers: int | None = None
) -> pa.Table:
    """`id`, `rank`, `neighbor_id`, `score` for each row of a dense array or a sparse matrix.

    Scores descend and ties go to the lower id. A word itself is never listed, nor is UNK, nor an id for which
    `listable` is false.
    """
    return neighbors_table(best_of_share(rows, top, has_unk, workers=workers, listable=listable))


def best_of_share(
    rows: Any,
    top: int,
    has_unk: bool,
    share: int = 0,
    shares: int = 1,
    workers: int | None = None,
    listable: Flags | None = None,
    live: Flags | None = None,
) -> Longs:
    """Each word's best `top` keys among one of `shares` equal shares of all pairs; `merge_best` joins shares.

    Only ids that are `live` get a list, and only those that are also `listable` appear in one.
    """
    require_range("top", top, 1)
    rows = checked_counts(rows) if hasattr(rows, "tocsr") else np.asarray(rows, np.float32)
    if rows.ndim != 2 or 0 in rows.shape:
        raise DataError(f"neighbours need a matrix with a row per word, not shape {rows.shape}")
    size = rows.shape[0]
    top, live = min(top, size), _flags(live, size)
    listable = _flags(listable, size) & live & (np.arange(size) >= has_unk)
    best = np.full((size, top), EMPTY, np.int64)
    idle = live & (inverse_norms(rows) == 0)
    if not listable.any():
        return best

    # Zero rows tie with everything, so only the lowest of them can be listed, and all have those same neighbours.
    idle[np.flatnonzero(idle & listable)[: top + 1]] = False
    if share == 0:
        lowest = np.flatnonzero(listable)[:top]
        best[idle, : len(lowest)] = pack_zero_scores(lowest)

    # The searches want the words that cannot be listed first.
    unlisted = np.flatnonzero(live & ~idle & ~listable)
    searched = np.concatenate([unlisted, np.flatnonzero(listable & ~idle)])
    active = rows if np.array_equal(searched, np.arange(size)) else rows[searched]
    search = DenseSearch(active) if isinstance(active, np.ndarray) else SparseSearch(active)
    threads = workers or usable_cores()

    def search_part(thread: int) -> Longs:
        return search.search(top, len(unlisted), share + thread * shares, shares * threads)

    found = merge_best(stream(search_part, range(threads), threads))
    # A key ends in the complement of its id, so renumbering is a subtraction.
    renumbering = searched - np.arange(len(searched))
    is_empty = found == EMPTY
    best[searched] = found - np.where(is_empty, 0, renumbering[np.where(is_empty, 0, unpack(found)[1])])
    return best


def _flags(flags: Flags | None, size: int) -> Flags:
    checked = np.ones(size, np.bool_) if flags is None else np.asarray(flags)
    if checked.shape != (size,) or checked.dtype != np.bool_:
        raise DataError(
            f"{size:,} rows need as many true or false values, not {checked.dtype} of shape {checked.shape}"
        )
    return checked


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
