"""One side of weighted least squares: each row of the unknown is a small linear system of its own."""

import numpy as np
from scipy.sparse import csr_array

from wordvec_tasks.compute import simd
from wordvec_tasks.compute.arrays import Bytes, Floats, Ids, Longs
from wordvec_tasks.compute.kernel import inlined, kernel
from wordvec_tasks.compute.sparse import row_ranges
from wordvec_tasks.compute.threads import spread
from wordvec_tasks.stages.vectors.products import aligned_zeros

_LANES = 16
_CELLS_PER_JOB = 200_000
# A residual whose square is below this share of the target's is rounding noise.
_SOLVED = 1e-12


def improve_rows(
    rows: Floats,
    products: Floats,
    matrix: csr_array,
    extras: Bytes,
    unit: float,
    fixed: Floats,
    steps: int,
    workers: int | None,
) -> None:
    """Move `rows`, in place, so that `rows @ fixed.T` comes closer to `matrix`, by `steps` of conjugate gradients.

    A stored cell has the weight 1 + `unit` * `extras[cell]`, and any other has 1. `fixed` has orthonormal columns, and
    `products` is `matrix @ fixed`, so only cells with an extra weight need a visit. Rows do not affect each other.
    `rows` and `products` may be one array.
    """
    padded = aligned_zeros(len(fixed), -(-fixed.shape[1] // _LANES) * _LANES)
    padded[:, : fixed.shape[1]] = fixed
    cells = matrix.data, extras, matrix.indices.astype(np.int32, copy=False), matrix.indptr.astype(np.int64)

    def improve(job: range) -> None:
        _improve(rows, products, *cells, unit, padded, steps, job.start, job.stop, aligned_zeros(4, padded.shape[1]))

    spread(improve, row_ranges(matrix, _CELLS_PER_JOB), workers)


@kernel
def _improve(
    rows: Floats,
    products: Floats,
    data: Floats,
    extras: Bytes,
    indices: Ids,
    indptr: Longs,
    unit: float,
    fixed: Floats,
    steps: int,
    start: int,
    stop: int,
    scratch: Floats,
) -> None:
    solution, residual, direction, image = scratch[0], scratch[1], scratch[2], scratch[3]
    weights, targets = np.empty(len(fixed), np.float32), np.empty(len(fixed), np.float32)
    columns, zeros = np.empty(len(fixed), np.int32), np.zeros(len(fixed), np.float32)
    for row in range(start, stop):
        heavy = 0
        for cell in range(indptr[row], indptr[row + 1]):
            weights[heavy], targets[heavy], columns[heavy] = unit * extras[cell], data[cell], indices[cell]
            heavy += extras[cell] > 0
        for at in range(rows.shape[1]):
            solution[at], residual[at] = rows[row, at], products[row, at]
        floor = _SOLVED * _dot(residual, residual)
        _apply(weights[:heavy], targets, columns[:heavy], fixed, solution, image)
        _add(residual, residual, -1.0, image)
        _add(direction, residual, 0.0, residual)
        error = _dot(residual, residual)
        for _ in range(steps):
            if error <= floor:
                break
            _apply(weights[:heavy], zeros, columns[:heavy], fixed, direction, image)
            length = error / _dot(direction, image)
            _add(solution, solution, length, direction)
            _add(residual, residual, -length, image)
            error, last_error = _dot(residual, residual), error
            _add(direction, residual, error / last_error, direction)
        for at in range(rows.shape[1]):
            rows[row, at] = solution[at] if floor else 0


@kernel
def _apply(weights: Floats, targets: Floats, columns: Ids, fixed: Floats, vector: Floats, image: Floats) -> None:
    """`image = vector + fixed[columns].T @ (weights * (fixed[columns] @ vector - targets))`, four cells at a time."""
    width, last = len(vector), len(columns) - 1
    _add(image, vector, 0.0, vector)
    for cell in range(0, len(columns), 4):
        # Past the end of the row, its last cell is used again with no weight.
        a, b = columns[cell] * width, columns[min(cell + 1, last)] * width
        c, d = columns[min(cell + 2, last)] * width, columns[min(cell + 3, last)] * width
        sum_a = sum_b = sum_c = sum_d = simd.zeros(fixed, _LANES)
        for at in range(0, width, _LANES):
            lanes = simd.load(vector, at, _LANES)
            sum_a = simd.add_products(sum_a, lanes, simd.load(fixed, a + at, _LANES))
            sum_b = simd.add_products(sum_b, lanes, simd.load(fixed, b + at, _LANES))
            sum_c = simd.add_products(sum_c, lanes, simd.load(fixed, c + at, _LANES))
            sum_d = simd.add_products(sum_d, lanes, simd.load(fixed, d + at, _LANES))
        pull_a, pull_b = _pull(weights, targets, cell, sum_a), _pull(weights, targets, cell + 1, sum_b)
        pull_c, pull_d = _pull(weights, targets, cell + 2, sum_c), _pull(weights, targets, cell + 3, sum_d)
        next_a, next_b = columns[min(cell + 4, last)] * width, columns[min(cell + 5, last)] * width
        next_c, next_d = columns[min(cell + 6, last)] * width, columns[min(cell + 7, last)] * width
        for at in range(0, width, _LANES):
            for coming in next_a, next_b, next_c, next_d:
                simd.prefetch(fixed, coming + at)
            lanes = simd.add_scaled(simd.load(image, at, _LANES), pull_a, simd.load(fixed, a + at, _LANES))
            lanes = simd.add_scaled(lanes, pull_b, simd.load(fixed, b + at, _LANES))
            lanes = simd.add_scaled(lanes, pull_c, simd.load(fixed, c + at, _LANES))
            simd.store(image, at, simd.add_scaled(lanes, pull_d, simd.load(fixed, d + at, _LANES)))


@inlined
def _pull(weights: Floats, targets: Floats, cell: int, sums: simd.Lanes) -> np.float32:
    return np.float32(weights[cell] * (simd.total(sums) - targets[cell]) if cell < len(weights) else 0)


@kernel
def _dot(first: Floats, second: Floats) -> float:
    sums = simd.zeros(first, _LANES)
    for at in range(0, len(first), _LANES):
        sums = simd.add_products(sums, simd.load(first, at, _LANES), simd.load(second, at, _LANES))
    return np.float64(simd.total(sums))


@kernel
def _add(result: Floats, base: Floats, factor: float, addend: Floats) -> None:
    """`result = base + factor * addend`."""
    for at in range(0, len(result), _LANES):
        sums = simd.add_scaled(simd.load(base, at, _LANES), np.float32(factor), simd.load(addend, at, _LANES))
        simd.store(result, at, sums)
