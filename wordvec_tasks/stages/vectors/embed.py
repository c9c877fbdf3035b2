"""Word vectors from co-occurrence counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import call
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from wordvec_tasks.compute.arrays import Flags, Floats
from wordvec_tasks.compute.blas import single_threaded_blas
from wordvec_tasks.compute.sparse import checked_counts
from wordvec_tasks.compute.threads import spread
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.vectors.associations import associations
from wordvec_tasks.stages.vectors.guessing import Guesser
from wordvec_tasks.stages.vectors.ngrams import word_hashes
from wordvec_tasks.stages.vectors.refinement import refined_vectors
from wordvec_tasks.stages.vectors.settings import VectorSettings
from wordvec_tasks.stages.vectors.spellings import Spellings
from wordvec_tasks.stages.vectors.subwords import add_subwords
from wordvec_tasks.stages.vectors.svd import truncated_svd

_TINY_UP_TO = 200
"""So few words say nothing about weights or spelling. They keep the plain SVD."""


@dataclass(frozen=True)
class Embedding:
    vectors: Floats
    guesser: Guesser | None = None


def word_vectors(
    counts: Any,
    settings: VectorSettings = VectorSettings(),
    *,
    words: Sequence[str] | None = None,
    has_unk: bool = True,
    seed: int = 0,
    workers: int | None = None,
) -> Floats:
    """A float32 row per row of `counts`, which are taken as they are. A word with no context gets a zero vector.

    Subwords need `words`, the spelling of each id. With them, the order of the ids does not change any cosine.
    """
    return fit_vectors(counts, settings, words, has_unk, seed, workers).vectors


def fit_vectors(
    counts: Any, settings: VectorSettings, words: Sequence[str] | None, has_unk: bool, seed: int, workers: int | None
) -> Embedding:
    """`word_vectors`, and what guesses the vectors of other words if there are subwords."""
    counts = checked_counts(counts)
    if words is None:
        return _fit(counts, settings, None, has_unk, seed, workers)
    words = words.to_pylist() if hasattr(words, "to_pylist") else list(words)
    if counts.shape != (len(words), len(words)):
        raise DataError(f"{len(words):,} words need a matrix with as many rows and columns, not {counts.shape}")
    live = np.fromiter(map(bool, words), np.bool_, len(words))
    if live.all() or not counts.nnz:
        return _fit(counts, settings, words, has_unk, seed, workers)
    fitted = _fit(_without_retired(counts, live), settings, list(filter(None, words)), has_unk, seed, workers)
    guesser = fitted.guesser and replace(fitted.guesser, weights=_with_retired(fitted.guesser.weights, live))
    return Embedding(_with_retired(fitted.vectors, live), guesser)


def _fit(
    counts: csr_array, settings: VectorSettings, words: list[str] | None, has_unk: bool, seed: int, workers: int | None
) -> Embedding:
    def place() -> Floats:
        return _from_contexts(counts, settings, words, seed, workers)

    with single_threaded_blas():
        if not (words and settings.subwords):
            return Embedding(place())
        jobs: list[Callable[[], Any]] = [place, lambda: Spellings.of(["", *words[1:]] if has_unk else words)]
        vectors, spellings = spread(call, jobs, workers)
        contexts = np.diff(counts.indptr).astype(np.int64)
        strength = settings.subwords if np.count_nonzero(contexts) > _TINY_UP_TO else 0
        return Embedding(*add_subwords(vectors, spellings, contexts, strength, workers))


def _from_contexts(
    counts: csr_array, settings: VectorSettings, words: list[str] | None, seed: int, workers: int | None
) -> Floats:
    size = np.count_nonzero(np.diff(counts.indptr))
    refines = bool(settings.refinement and size > max(_TINY_UP_TO, settings.dimensions))
    matrix = associations(counts, settings, workers, refines)
    if not matrix.data.any():
        return np.zeros((matrix.shape[0], 1), np.float32)
    seeds = word_hashes(words or list(map(str, range(counts.shape[1]))), seed)
    if refines:
        return refined_vectors(counts, matrix, settings, seeds, workers)
    start = seeds if words and settings.subwords else seed
    return truncated_svd(matrix, settings.dimensions, settings.exponent, start, workers)[0]


def _with_retired(rows: Floats, live: Flags) -> Floats:
    every = np.zeros((len(live), *rows.shape[1:]), np.float32)
    every[live] = rows
    return every


def _without_retired(counts: csr_array, live: Flags) -> csr_array:
    columns = np.where(live, np.cumsum(live) - 1, -1).astype(counts.indices.dtype)[counts.indices]
    if columns.min() < 0 or np.diff(counts.indptr)[~live].any():
        raise DataError("an empty word marks a retired id, so its row and its column must be empty")
    size = int(live.sum())
    return csr_array((counts.data, columns, counts.indptr[np.append(live, True)]), (size, size))
