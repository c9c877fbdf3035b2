"""Weighted sums of a table's rows."""

import numpy as np

from wordvec_tasks.compute.arrays import Array, Floats, Longs


def row_sums(table: Array, rows: Array, weights: Floats, offsets: Longs, in_bulk: bool = False) -> Floats:
    """Sum `s` is over the places from `offsets[s]` to `offsets[s + 1]` of `rows` and `weights`.

    `in_bulk` is several times as fast, but takes a second to load Numba.
    """
    if len(rows) and not 0 <= rows.min() <= rows.max() < len(table):
        raise IndexError(f"a table of {len(table)} rows has no rows {rows.min()} to {rows.max()}")
    if in_bulk:
        from wordvec_tasks.compute.add_rows import add_rows

        sums = np.zeros((len(offsets) - 1, table.shape[1]), np.float32)
        # Numba would compile once more for a table that is not mapped from a file.
        table = np.ascontiguousarray(table).view()
        table.flags.writeable = False
        add_rows(table, rows.astype(np.int32, copy=False), weights, offsets, sums)
        return sums
    if len(offsets) == 2:  # One word or one text is not worth importing SciPy.
        return np.atleast_2d(weights @ table[rows])
    from scipy.sparse import csr_array

    if table.dtype != np.float32:
        # SciPy would convert all of the table.
        used, rows = np.unique(rows, return_inverse=True)
        table = table[used].astype(np.float32)
    product: Floats = csr_array((weights, rows, offsets), (len(offsets) - 1, len(table))) @ table
    return product
