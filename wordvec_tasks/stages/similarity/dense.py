"""Exact nearest neighbours among dense vectors.

Every pair is screened once with an int16 dot product, which CPUs do several times faster than float32. Its error has
a known bound, so a pair that it rules out cannot be a neighbour. The few that pass are scored in float64.
"""

import numpy as np

from wordvec_tasks.compute import simd
from wordvec_tasks.compute.arrays import Array, Doubles, Floats, Ids, Longs
from wordvec_tasks.compute.kernel import inlined, kernel, reordering_kernel, trailing_zeros
from wordvec_tasks.stages.similarity.cosine import inverse_norms
from wordvec_tasks.stages.similarity.heaps import empty_heaps, offer

_UNIT = 32_000.0
"""The length of a quantised vector. A dot product of two fits in int32."""

# A tile's sums fill three quarters of the vector registers.
_TILE_ROWS = 6
_TILE_COLUMNS = 64 if simd.HAS_WIDE_REGISTERS else 16
_BLOCK_ROWS = 384


class DenseSearch:
    def __init__(self, vectors: Floats) -> None:
        words, dimensions = vectors.shape
        self._vectors = np.require(vectors, np.float32, ["C", "W"])
        self._inverse_norms = inverse_norms(self._vectors)
        quantised = np.zeros((-(-words // _BLOCK_ROWS) * _BLOCK_ROWS, dimensions + dimensions % 2), np.int16)
        _quantise(self._vectors, self._inverse_norms, quantised)
        self._rows = quantised.view(np.int32)
        self._panels = self._rows.reshape(-1, _TILE_COLUMNS, self._rows.shape[1]).transpose(0, 2, 1).copy()
        # Rounding moves a vector by at most half of sqrt(dimensions); the rest covers rounding scores to float32.
        self._margin = _UNIT * np.sqrt(dimensions) + dimensions + 1000

    def search(self, top: int, first_listed: int, share: int, shares: int) -> Longs:
        """The heaps from one of `shares` equal shares of all pairs. Ids below `first_listed` are nobody's neighbour."""
        heaps = empty_heaps(len(self._vectors), top)
        floors = np.full(len(self._rows), -(2**31), np.int32)
        floors[len(self._vectors) :] = 2**31 - 1
        arrays = self._vectors, self._inverse_norms, self._rows, self._panels
        # Rare words, which come last, are each other's near neighbours: starting with them raises the floors sooner.
        for start in reversed(range(share * _BLOCK_ROWS, len(self._vectors), shares * _BLOCK_ROWS)):
            _search_block(*arrays, self._margin, start, first_listed, heaps, floors)
        return heaps


@kernel
def _quantise(vectors: Floats, scales: Doubles, quantised: Array) -> None:
    for word in range(len(vectors)):
        for dimension in range(vectors.shape[1]):
            quantised[word, dimension] = np.rint(vectors[word, dimension] * (scales[word] * _UNIT))


@kernel
def _search_block(
    vectors: Floats,
    scales: Doubles,
    rows: Ids,
    panels: Ids,
    margin: float,
    start: int,
    first_listed: int,
    heaps: Longs,
    floors: Ids,
) -> None:
    """Offer each pair of a word in the block and a later word to both. `floors` is what a screened pair must reach.

    Two words that both lie below `first_listed` need not be compared.
    """
    tile = np.empty((_TILE_ROWS, _TILE_COLUMNS), np.int32)
    for panel in range(max(start, first_listed) // _TILE_COLUMNS, -(-len(vectors) // _TILE_COLUMNS)):
        first_column = panel * _TILE_COLUMNS
        for first_row in range(start, min(start + _BLOCK_ROWS, first_column + _TILE_COLUMNS), _TILE_ROWS):
            _screen(rows, first_row, panels, panel, tile)
            for row in range(first_row, first_row + _TILE_ROWS):
                screened = simd.load(tile, (row - first_row) * _TILE_COLUMNS, _TILE_COLUMNS)
                passed = simd.reaching_either(screened, floors[row], simd.load(floors, first_column, _TILE_COLUMNS))
                while passed:
                    column = first_column + trailing_zeros(passed)
                    passed &= passed - np.uint64(1)
                    if row < column < len(vectors):
                        score = _dot(vectors, row, column) * (scales[row] * scales[column])
                        rough = tile[row - first_row, column - first_column]
                        for word, neighbor in (row, column), (column, row):
                            if rough >= floors[word] and neighbor >= first_listed:
                                floors[word] = offer(heaps, word, score, neighbor) * _UNIT**2 - margin


@inlined
def _screen(rows: Ids, first_row: int, panels: Ids, panel: int, tile: Ids) -> None:
    """The dot products of six rows with a panel's words. `rows` and `panels` hold two int16 in each int32."""
    steps = rows.shape[1]
    a = b = c = d = e = f = simd.zeros(tile, _TILE_COLUMNS)
    for step in range(steps):
        columns = simd.load(panels, (panel * steps + step) * _TILE_COLUMNS, _TILE_COLUMNS)
        a = simd.add_pair_products(a, rows[first_row, step], columns)
        b = simd.add_pair_products(b, rows[first_row + 1, step], columns)
        c = simd.add_pair_products(c, rows[first_row + 2, step], columns)
        d = simd.add_pair_products(d, rows[first_row + 3, step], columns)
        e = simd.add_pair_products(e, rows[first_row + 4, step], columns)
        f = simd.add_pair_products(f, rows[first_row + 5, step], columns)
    for line, sums in enumerate((a, b, c, d, e, f)):
        simd.store(tile, line * _TILE_COLUMNS, sums)


@reordering_kernel
def _dot(vectors: Floats, first: int, second: int) -> float:
    total = 0.0
    for dimension in range(vectors.shape[1]):
        total += np.float64(vectors[first, dimension]) * np.float64(vectors[second, dimension])
    return total
