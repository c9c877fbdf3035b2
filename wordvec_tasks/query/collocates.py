"""A word's strongest contexts."""

from dataclasses import dataclass

import numpy as np

from wordvec_tasks.compute.arrays import Array, Doubles
from wordvec_tasks.query.arguments import require_whole
from wordvec_tasks.query.words import Words


@dataclass(frozen=True)
class Collocate:
    word: str
    count: float
    """The matrix's cell: how often the two met, weighted if `cooccurrence.weighting` is."""
    score: float


def strongest_contexts(id: int, columns: Array, cells: Array, known: Words, top: int) -> list[Collocate]:
    """From the columns and cells of the word's row. Neither UNK nor the word itself is listed."""
    require_whole("top", top, 1)
    counts, listed = known.counts, known.is_word[columns]
    columns, cells = columns[listed], cells[listed]
    # Word counts stand in for the columns' sums, which would take a pass over the whole matrix.
    scores = _log_likelihood(cells, cells.sum() * (counts[columns] / counts[known.is_word].sum()))
    order = np.lexsort((columns, -scores))
    best = order[columns[order] != id][:top]
    return [Collocate(known.words[columns[at]], cells[at].item(), scores[at].item()) for at in best]


def _log_likelihood(observed: Array, expected: Doubles) -> Doubles:
    """G² of a count against its expectation, negative below it. Unlike PMI, it grows with the evidence."""
    scores: Doubles = 2 * np.sign(observed - expected) * (observed * np.log(observed / expected) - observed + expected)
    return scores
