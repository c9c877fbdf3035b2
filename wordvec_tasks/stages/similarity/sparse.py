"""Exact nearest neighbours among sparse rows with no negative cell.

A few columns, the most frequent contexts, hold most of the products: BLAS multiplies them as dense tiles. The rest
are added through inverted lists.
"""

import numpy as np
from scipy.sparse import csr_array

from wordvec_tasks.compute.arrays import Doubles, Ids, Longs
from wordvec_tasks.compute.blas import single_threaded_blas
from wordvec_tasks.compute.kernel import inlined, kernel
from wordvec_tasks.stages.similarity.cosine import inverse_norms
from wordvec_tasks.stages.similarity.heaps import empty_heaps, offer

# BLAS does a whole column in the time that an inverted list takes for one that is this full.
_DENSE_FROM = 0.25
_TILE_ROWS = 128
_TILE_COLUMNS = 4096
_SCAN_STEP = 32
_ROUNDING = 1 - 2**-22

Lists = tuple[Doubles, Ids, Longs]


class SparseSearch:
    def __init__(self, rows: csr_array) -> None:
        # Rows are scaled after they are multiplied, so that products of counts are exact.
        self._inverse_norms = inverse_norms(rows)
        is_dense = np.bincount(rows.indices, minlength=rows.shape[1]) > _DENSE_FROM * rows.shape[0]
        self._dense = rows[:, is_dense].astype(np.float64).toarray()
        self._sparse = rows[:, ~is_dense].astype(np.float64)

    def search(self, top: int, first_listed: int, share: int, shares: int) -> Longs:
        """The heaps from one of `shares` equal shares of all pairs. Ids below `first_listed` are nobody's neighbour."""
        words = len(self._dense)
        heaps, floors = empty_heaps(words, top), np.zeros(words)
        by_row, scales = _lists(self._sparse), self._inverse_norms
        with single_threaded_blas():
            for first_column in reversed(range(first_listed, words, _TILE_COLUMNS)):
                columns = slice(first_column, min(first_column + _TILE_COLUMNS, words))
                by_context = _lists(self._sparse[columns].tocsc())
                for first_row in reversed(range(share * _TILE_ROWS, columns.stop, shares * _TILE_ROWS)):
                    tile = self._dense[first_row : first_row + _TILE_ROWS] @ self._dense[columns].T
                    _finish_tile(tile, first_row, first_column, by_row, by_context, scales, first_listed, heaps, floors)
        return heaps


def _lists(matrix: csr_array) -> Lists:
    return matrix.data, matrix.indices.astype(np.int32, copy=False), matrix.indptr.astype(np.int64)


@kernel
def _finish_tile(
    tile: Doubles,
    first_row: int,
    first_column: int,
    by_row: Lists,
    by_context: Lists,
    scales: Doubles,
    first_listed: int,
    heaps: Longs,
    floors: Doubles,
) -> None:
    """Add the sparse columns' products to the tile, then offer each pair above the diagonal to both its words."""
    values, contexts, row_starts = by_row
    listed_values, listed_words, list_starts = by_context
    # Most pairs tie at 0, and of those only the lowest ids can win.
    last_for_zero = first_listed + heaps.shape[1]
    for row in range(first_row, first_row + len(tile)):
        products = tile[row - first_row]
        for cell in range(row_starts[row], row_starts[row + 1]):
            value, context = values[cell], contexts[cell]
            for entry in range(np.uint64(list_starts[context]), np.uint64(list_starts[context + 1])):
                products[np.uint32(listed_words[entry])] += value * listed_values[entry]
        for start in range(max(row + 1 - first_column, 0), len(products), _SCAN_STEP):
            columns = range(first_column + start, first_column + min(start + _SCAN_STEP, len(products)))
            if not _any_reaches(products[start:], scales[row], floors[row], scales, floors, columns):
                continue
            for column in columns:
                score = products[column - first_column] * (scales[row] * scales[column])
                for word, neighbor in (row, column), (column, row):
                    if score >= floors[word] and neighbor >= first_listed and (score or neighbor <= last_for_zero):
                        floors[word] = offer(heaps, word, score, neighbor) * _ROUNDING


@inlined
def _any_reaches(
    products: Doubles, scale: float, floor: float, scales: Doubles, floors: Doubles, columns: range
) -> bool:
    """With no branch and unsigned indices, so that it vectorises."""
    reaches = False
    for at in range(np.uint64(len(columns))):
        column = np.uint64(columns.start) + np.uint64(at)
        score = products[at] * (scale * scales[column])
        reaches |= (score >= floor) | (score >= floors[column])
    return reaches
