"""Answering many analogy questions at once, by 3CosAdd and 3CosMul (Levy and Goldberg, 2014).

Questions share their words, so each word's cosines are computed once. With logarithms, 3CosMul is a sum of three of
their rows just as 3CosAdd is.
"""

import numpy as np

from wordvec_tasks.compute.arrays import Array, Flags, Floats, Longs
from wordvec_tasks.compute.blas import single_threaded_blas
from wordvec_tasks.compute.threads import stream
from wordvec_tasks.stages.similarity.cosine import inverse_norms

# A block of questions against a tile of candidates stays in the processor's cache.
_CANDIDATES_PER_TILE = 2048
_QUESTIONS_PER_BLOCK = 64
_EPSILON = 1e-6  # As in gensim.


def answer_analogies(vectors: Array, questions: Longs, same_as: Longs) -> Longs:
    """For rows of ids `a, b, c`: the best id by 3CosAdd (row 0) and by 3CosMul (row 1), or -1 if there is none.

    `same_as` maps each id to the one that stands for it in questions. No form of a question's own words is an answer.
    """
    asked, places = np.unique(questions, return_inverse=True)
    asked_vectors = unit_rows(vectors[asked])

    def search(start: int) -> tuple[Floats, Longs]:
        tile = slice(start, start + _CANDIDATES_PER_TILE)
        cosines = asked_vectors @ unit_rows(vectors[tile]).T
        own = asked[:, None] == same_as[tile]
        shifted = np.maximum((1 + cosines) / 2, np.finfo(np.float32).tiny)
        added = _best(cosines, -cosines, own, places)
        multiplied = _best(np.log(shifted), -np.log(shifted + _EPSILON), own, places)
        return np.stack([added[0], multiplied[0]]), start + np.stack([added[1], multiplied[1]])

    best, answers = np.full((2, len(questions)), -np.inf), np.full((2, len(questions)), -1)
    with single_threaded_blas():
        for scores, ids in stream(search, range(0, len(vectors), _CANDIDATES_PER_TILE)):
            better = scores > best
            best[better], answers[better] = scores[better], ids[better]
    return answers


def unit_rows(rows: Array) -> Floats:
    return (rows * inverse_norms(rows)[:, None]).astype(np.float32)


def _best(toward: Floats, away: Floats, own: Flags, places: Longs) -> tuple[Floats, Longs]:
    """Each question's highest `away[a] + toward[b] + toward[c]`, and its column."""
    toward[own] = away[own] = -np.inf
    best, columns = np.empty(len(places), np.float32), np.empty(len(places), np.int64)
    for start in range(0, len(places), _QUESTIONS_PER_BLOCK):
        block = slice(start, start + _QUESTIONS_PER_BLOCK)
        a, b, c = places[block].T
        scores = away[a]
        scores += toward[b]
        scores += toward[c]
        columns[block] = scores.argmax(axis=1)
        best[block] = scores[np.arange(len(scores)), columns[block]]
    return best, columns
