"""The matrix that is factorised: soft PPMI, with long columns and those of few cells damped."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from wordvec_tasks.compute.arrays import Doubles, Floats, Ids, Longs
from wordvec_tasks.compute.kernel import kernel
from wordvec_tasks.compute.sparse import row_ranges
from wordvec_tasks.compute.threads import spread
from wordvec_tasks.stages.vectors.ppmi import ppmi
from wordvec_tasks.stages.vectors.products import column_lengths
from wordvec_tasks.stages.vectors.refinement import richness
from wordvec_tasks.stages.vectors.settings import VectorSettings

_ROW_EMPHASIS = 0.15
_CELLS_PER_JOB = 500_000


def associations(counts: Any, settings: VectorSettings, workers: int | None = None, refined: bool = False) -> csr_array:
    """If it is to be `refined`, rows of many cells count for more, and columns get a half to a quarter of `damping`."""
    weighted = ppmi(counts, settings.smoothing, soft=True, workers=workers)
    damping, (rows, columns) = settings.damping, weighted.shape
    if refined:
        _scale(weighted, np.diff(weighted.indptr) ** _ROW_EMPHASIS, np.ones(columns), workers)
        damping /= 2 ** (1 + richness(weighted))
    lengths, cells = column_lengths(weighted, workers)
    cells = np.maximum(cells, 1)
    factors = np.where(lengths > 0, lengths, 1) ** -damping * cells / (cells + settings.evidence)
    _scale(weighted, np.ones(rows), factors, workers)
    return weighted


def _scale(matrix: csr_array, by_row: Doubles, by_column: Doubles, workers: int | None) -> None:
    cells = matrix.data, matrix.indices.astype(np.int32, copy=False), matrix.indptr.astype(np.int64)
    factors = by_row.astype(np.float32), by_column.astype(np.float32)
    spread(lambda job: _scale_rows(*cells, *factors, job.start, job.stop), row_ranges(matrix, _CELLS_PER_JOB), workers)


@kernel
def _scale_rows(
    data: Floats, indices: Ids, indptr: Longs, by_row: Floats, by_column: Floats, start: int, stop: int
) -> None:
    for row in range(start, stop):
        for cell in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            data[cell] *= by_row[row] * by_column[np.uint32(indices[cell])]
