"""A word's strongest contexts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wordvec_tasks.compute.arrays import Array, Doubles, Longs
from wordvec_tasks.core.errors import require_range


@dataclass(frozen=True)
class Collocate:
    word: str
    count: float
    """The matrix's cell: how often the two met, weighted if `cooccurrence.weighting` is."""
    score: float


def strongest_contexts(
    id: int, row: tuple[Array, Array], words: Sequence[str], counts: Longs, first_word: int, top: int
) -> list[Collocate]:
    """From the columns and cells of the word's row. Neither UNK nor the word itself is listed."""
    require_range("top", top, 1)
    columns, cells = (values[row[0] >= first_word] for values in row)
    # Word counts stand in for the columns' sums, which would take a pass over the whole matrix.
    scores = _log_likelihood(cells, cells.sum() * (counts[columns] / counts[first_word:].sum()))
    order = np.lexsort((columns, -scores))
    best = order[columns[order] != id][:top]
    return [Collocate(words[columns[at]], cells[at].item(), scores[at].item()) for at in best]


def _log_likelihood(observed: Array, expected: Doubles) -> Doubles:
    """G² of a count against its expectation, negative below it. Unlike PMI, it grows with the evidence."""
    scores: Doubles = 2 * np.sign(observed - expected) * (observed * np.log(observed / expected) - observed + expected)
    return scores
