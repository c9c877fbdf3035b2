"""The stored neighbours of a few words, without reading those of all the others."""

import numpy as np
import pyarrow.parquet as pq

from wordvec_tasks.compute.arrays import Longs
from wordvec_tasks.query.release import Release
from wordvec_tasks.release.manifest import NEIGHBORS

_ROWS_AT_A_TIME = 32_768


def stored_neighbors(release: Release, ids: Longs, top: int) -> dict[int, list[tuple[int, float]]]:
    """Up to `top` (id, cosine) pairs for each of `ids`. The file is read only as far as the highest of them."""
    found: dict[int, list[tuple[int, float]]] = {id: [] for id in ids.tolist()}
    with pq.ParquetFile(release.path(NEIGHBORS), buffer_size=1 << 16, pre_buffer=False) as file:
        for batch in file.iter_batches(_ROWS_AT_A_TIME, use_threads=False):
            owners, ranks, neighbors, scores = map(np.from_dlpack, batch.columns)
            wanted = np.isin(owners, ids) & (ranks <= top)
            for id, neighbor, score in zip(*(c[wanted].tolist() for c in (owners, neighbors, scores)), strict=True):
                found[id].append((neighbor, score))
            if owners[-1] > ids.max(initial=-1):
                break
    return found
