"""The rows that each `similarity.space` compares."""

from pathlib import Path
from typing import Any

from wordvec_tasks.store.npz import map_matrix, map_npz


def space_rows(space: str, file: Path, smoothing: float) -> Any:
    """A dense array from the vectors' file, or a sparse matrix from the co-occurrence matrix's."""
    if space == "vectors":
        return map_npz(file)["vectors"]
    if space == "counts":
        return map_matrix(file)
    from wordvec_tasks.stages.vectors.ppmi import ppmi  # It brings SciPy, which a query over vectors does without.

    return ppmi(map_matrix(file), smoothing)
