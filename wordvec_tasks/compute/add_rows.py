"""The kernel of `row_sums`. It has a file of its own, so that small queries need not import Numba."""

import numpy as np

from wordvec_tasks.compute.arrays import Array, Floats, Ids, Longs
from wordvec_tasks.compute.kernel import kernel
from wordvec_tasks.compute.simd import prefetch

_AHEAD = 8


@kernel
def add_rows(table: Array, rows: Ids, weights: Floats, offsets: Longs, sums: Floats) -> None:
    """Four rows are added at once, which spares most writes to the sum, while later ones are fetched from memory."""
    width = table.shape[1]
    for number in range(len(sums)):
        total, stop = sums[number], offsets[number + 1]
        rest = stop - (stop - offsets[number]) % 4
        for place in range(offsets[number], rest, 4):
            for later in range(place + _AHEAD, min(place + _AHEAD + 4, len(rows))):
                for column in range(0, width, 64 // table.itemsize):
                    prefetch(table, rows[later] * width + column)
            a, b, c, d = table[rows[place]], table[rows[place + 1]], table[rows[place + 2]], table[rows[place + 3]]
            p, q, r, s = weights[place], weights[place + 1], weights[place + 2], weights[place + 3]
            for column in range(width):
                first = p * np.float32(a[column]) + q * np.float32(b[column])
                total[column] += first + (r * np.float32(c[column]) + s * np.float32(d[column]))
        for place in range(rest, stop):
            row, weight = table[rows[place]], weights[place]
            for column in range(width):
                total[column] += weight * np.float32(row[column])
