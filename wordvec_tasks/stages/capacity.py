"""Whether a corpus's matrices will fit, judged before they are made."""

from collections.abc import Collection
from pathlib import Path
from types import ModuleType

import numpy as np
import psutil

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.stages import similarity, vectors
from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.stages.cooccurrence.estimate import CELL_BYTES, expected_cells
from wordvec_tasks.stages.cooccurrence.settings import CooccurrenceSettings
from wordvec_tasks.stages.cooccurrence.weights import Weights
from wordvec_tasks.stages.similarity.settings import SimilaritySettings
from wordvec_tasks.stages.vectors.settings import VectorSettings
from wordvec_tasks.stages.vocabulary.task import read_counts

_CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")


def installed_memory() -> int:
    """The machine's RAM, or the container's limit if that is lower."""
    limits = [path.read_text().strip() for path in _CONTAINER_LIMITS if path.exists()]
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdigit())])


def memory_needed(size: int, cells: int, dimensions: int, top: int, workers: int) -> int:
    """The peak of the stages that hold whole matrices. `dimensions` or `top` is 0 for a stage that will not run."""
    # The vectors need PPMI and its weights, both also transposed, and five tall blocks.
    # A search holds its rows, and heaps for each thread.
    svd = 22 * cells + 5 * 4 * size * min(dimensions + 64, size) if dimensions else 0
    rows = 8 * size * min(dimensions, size) if dimensions else 2 * CELL_BYTES * cells
    search = rows + 8 * size * min(top, size) * (workers + 6) if top else 0
    return max(CELL_BYTES * cells, svd, search)


def require_memory(build: Build, vocabulary: str, wanted: Collection[ModuleType]) -> None:
    """Refuse now what would not fit later. `vocabulary` is its file's digest."""
    word_counts = read_counts(build.runtime.store.path(vocabulary))
    size = int(np.count_nonzero(word_counts))  # Retired ids cost next to nothing.
    cells = expected_cells(word_counts, Weights.of(build.section(CooccurrenceSettings)).contexts)
    dimensions = build.section(VectorSettings).dimensions if vectors in wanted else 0
    top = build.section(SimilaritySettings).top if similarity in wanted else 0
    needed = memory_needed(size, cells, dimensions, top, build.runtime.workers)
    if needed > (installed := installed_memory()):
        raise SettingsError(
            f"the matrices for {size:,} ids would take about {needed / 1e9:.1f} GB, and this machine has "
            f"{installed / 1e9:.1f} GB; lower vocabulary.size, or else cooccurrence.window or vectors.dimensions"
        )
