"""Threaded products with tall matrices, whose bytes do not depend on the number of threads."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from wordvec_tasks.compute import simd
from wordvec_tasks.compute.arrays import Array, Doubles, Floats, Ids, Longs
from wordvec_tasks.compute.kernel import kernel
from wordvec_tasks.compute.sparse import row_ranges
from wordvec_tasks.compute.threads import spread, stream

PANEL = 64
"""Dense columns multiplied at a time: a row's sums fit in registers, and 50,000 such rows in the last cache level."""

_CELLS_PER_JOB = 500_000
_ROWS_PER_JOB = 2048
_CACHE_LINE = 64


def sparse_times(matrix: csr_array, dense: Floats, workers: int | None) -> Floats:
    """`matrix @ dense` in float32."""
    width = dense.shape[1]
    product = np.empty((matrix.shape[0], -(-width // PANEL) * PANEL), np.float32)
    panel = aligned_zeros(len(dense), PANEL)
    indptr, indices = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)
    jobs = row_ranges(matrix, _CELLS_PER_JOB)
    for first in range(0, width, PANEL):
        panel[:, : width - first] = dense[:, first : first + PANEL]

        def multiply(rows: range, first: int = first) -> None:
            _times_panel(matrix.data, indices, indptr, rows.start, rows.stop, panel, product, first)

        spread(multiply, jobs, workers)
    return product[:, :width]


def tall_times(tall: Floats, small: Floats | Doubles, workers: int | None) -> Floats:
    """`tall @ small` in float32."""
    factor = small.astype(np.float32)
    product = np.empty((len(tall), small.shape[1]), np.float32)
    in_blocks(lambda rows: np.matmul(tall[rows], factor, out=product[rows]), len(tall), workers)
    return product


def gram(tall: Floats, workers: int | None) -> Doubles:
    """`tall.T @ tall`, with the blocks summed in float64 and in order."""
    total = np.zeros((tall.shape[1], tall.shape[1]))
    for block in stream(lambda rows: tall[rows].T @ tall[rows], _slices(len(tall)), workers):
        total += block
    return total


def row_lengths(rows: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return lengths


def unit_rows(rows: Floats, workers: int | None) -> Floats:
    """Scale each row to length 1, in place. A row of zeros stays."""

    def scale(block: slice) -> None:
        lengths = row_lengths(rows[block])
        rows[block] /= np.where(lengths > 0, lengths, 1)[:, None]

    in_blocks(scale, len(rows), workers)
    return rows


def column_lengths(matrix: csr_array, workers: int | None) -> tuple[Doubles, Longs]:
    """Each column's length, and its number of cells."""

    def measure(start: int) -> Array:
        cells, sums = slice(start, start + _CELLS_PER_JOB), np.zeros((matrix.shape[1], 2))
        _add_squares(matrix.data[cells], matrix.indices[cells].astype(np.int32, copy=False), sums)
        return sums

    squares, sizes = np.transpose(sum(stream(measure, range(0, matrix.nnz + 1, _CELLS_PER_JOB), workers)))
    return np.sqrt(squares), sizes.astype(np.int64)


def in_blocks(work: Callable[[slice], object], rows: int, workers: int | None) -> None:
    """Do `work` on each block of so many `rows`. A block stays in the processor's cache from one step to the next."""
    spread(work, _slices(rows), workers)


def _slices(rows: int) -> list[slice]:
    return [slice(start, start + _ROWS_PER_JOB) for start in range(0, rows, _ROWS_PER_JOB)]


def aligned_zeros(rows: int, columns: int) -> Floats:
    """A load that straddles two cache lines costs as much as two."""
    memory = np.zeros(rows * columns + _CACHE_LINE, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[start : start + rows * columns].reshape(rows, columns)


@kernel
def _times_panel(
    data: Floats, indices: Ids, indptr: Longs, start: int, stop: int, panel: Floats, product: Floats, first: int
) -> None:
    """`product[start:stop, first:first + PANEL] = matrix[start:stop] @ panel`."""
    for row in range(start, stop):
        sums = simd.zeros(panel, PANEL)
        for cell in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            sums = simd.add_scaled(sums, data[cell], simd.load(panel, np.int64(indices[cell]) * PANEL, PANEL))
        simd.store(product, row * product.shape[1] + first, sums)


@kernel
def _add_squares(data: Floats, indices: Ids, sums: Doubles) -> None:
    """A row of `sums` has the sum of a column's squares, and their number."""
    for cell in range(len(data)):
        column = np.uint32(indices[cell])
        sums[column, 0] += np.float64(data[cell]) ** 2
        sums[column, 1] += 1
