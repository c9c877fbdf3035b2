"""Counting one row at a time, with no list of pairs.

A `text` is the ids of many documents in one int32 array, with `BOUNDARY` before and after each.
"""

import numpy as np

from wordvec_tasks.compute.arrays import Array, Ids, Longs
from wordvec_tasks.compute.kernel import inlined, kernel, trailing_zeros
from wordvec_tasks.compute.simd import prefetch

BOUNDARY = -1

_PREFETCH_AHEAD = 12


@kernel
def lay_out(ids: Ids, offsets: Longs, text: Ids, counts: Longs) -> None:
    """Fill in a text that lacks its first boundary, and add to each id's count."""
    for document in range(len(offsets) - 1):
        for position in range(offsets[document], offsets[document + 1]):
            text[position + document] = ids[position]
            counts[ids[position]] += 1
        text[offsets[document + 1] + document] = BOUNDARY


@kernel
def sort_positions(text: Ids, cursors: Longs, positions: Ids) -> None:
    """A counting sort's second half: write each position of `text` at its id's cursor."""
    for position in range(len(text)):
        word = text[position]
        if word != BOUNDARY:
            positions[cursors[word]] = position
            cursors[word] += 1


@kernel
def count_rows(
    text: Ids, positions: Ids, starts: Longs, left: Longs, right: Longs, size: int, data: Longs, indices: Ids
) -> Ids:
    """Fill in the CSR rows whose centres are at `positions[starts[r]:starts[r + 1]]`, and return their indptr.

    `data` and `indices` have room for every cell. Columns come out ascending.
    """
    indptr = np.zeros(len(starts), np.int32)
    sums = np.zeros(size, np.int64)
    # A flag per column and one per 64 columns, so that emitting a row costs its cells and not the vocabulary.
    touched = np.zeros((size >> 6) + 1, np.uint64)
    regions = np.zeros(((size >> 9) + 1) * 8, np.uint8)
    region_groups = regions.view(np.uint64)
    cells = 0
    for row in range(len(starts) - 1):
        for occurrence in range(starts[row], starts[row + 1]):
            prefetch(text, positions[min(occurrence + _PREFETCH_AHEAD, len(positions) - 1)])
            _add_side(text, positions[occurrence], -1, left, sums, touched, regions)
            _add_side(text, positions[occurrence], 1, right, sums, touched, regions)
        for group in range(len(region_groups)):
            flags = region_groups[group]
            region_groups[group] = 0
            while flags:
                region = group * 8 + (trailing_zeros(flags) >> 3)
                flags &= flags - np.uint64(1)
                bits = touched[region]
                touched[region] = 0
                while bits:
                    column = region * 64 + trailing_zeros(bits)
                    bits &= bits - np.uint64(1)
                    data[cells], indices[cells] = sums[column], column
                    sums[column] = 0
                    cells += 1
        indptr[row + 1] = cells
    return indptr


@inlined
def _add_side(text: Ids, centre: int, step: int, weights: Longs, sums: Longs, touched: Array, regions: Array) -> None:
    for distance in range(len(weights)):
        # Unsigned indices spare Numba's check for negative ones.
        word = text[np.uint64(centre + step * (distance + 1))]
        if word == BOUNDARY:
            break
        column = np.uint64(word)
        sums[column] += weights[distance]
        touched[column >> np.uint64(6)] |= np.uint64(1) << (column & np.uint64(63))
        regions[column >> np.uint64(6)] = 1
