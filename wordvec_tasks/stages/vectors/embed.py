"""Word vectors from co-occurrence counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from wordvec_tasks.compute.arrays import Flags, Floats
from wordvec_tasks.compute.blas import single_threaded_blas
from wordvec_tasks.compute.sparse import checked_counts
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.vectors.guessing import Guesser
from wordvec_tasks.stages.vectors.ngrams import word_hashes
from wordvec_tasks.stages.vectors.ppmi import ppmi
from wordvec_tasks.stages.vectors.products import column_lengths
from wordvec_tasks.stages.vectors.refinement import refined_vectors
from wordvec_tasks.stages.vectors.settings import VectorSettings
from wordvec_tasks.stages.vectors.subwords import add_subwords
from wordvec_tasks.stages.vectors.svd import truncated_svd

_TINY_UP_TO = 200
"""So few words say nothing about weights or spelling. They keep the plain SVD."""
_ROW_EMPHASIS = 0.15
_DAMPING_CELLS = 80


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
    return fit_vectors(counts, settings, words=words, has_unk=has_unk, seed=seed, workers=workers).vectors


def fit_vectors(
    counts: Any,
    settings: VectorSettings = VectorSettings(),
    *,
    words: Sequence[str] | None = None,
    has_unk: bool = True,
    seed: int = 0,
    workers: int | None = None,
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


def associations(counts: Any, settings: VectorSettings, workers: int | None = None, refined: bool = False) -> csr_array:
    """The matrix that is factorised: soft PPMI, with long columns and those of few cells damped.

    If it is to be `refined`, rows of many cells count for more, and columns are damped less: half as much where rows
    have up to 320 cells on average, and a quarter as much from 1,280.
    """
    weighted = ppmi(counts, settings.smoothing, soft=True, workers=workers)
    damping = settings.damping
    if refined:
        contexts = np.diff(weighted.indptr)
        weighted.data *= np.repeat((contexts**_ROW_EMPHASIS).astype(np.float32), contexts)
        damping *= np.clip(np.sqrt(_DAMPING_CELLS / contexts[contexts > 0].mean()), 1 / 4, 1 / 2)
    lengths = column_lengths(weighted, workers)
    cells = np.maximum(np.bincount(weighted.indices, minlength=len(lengths)), 1)
    factors = np.where(lengths > 0, lengths, 1) ** -damping * cells / (cells + settings.evidence)
    weighted.data *= factors.astype(np.float32)[weighted.indices]
    return weighted


def _fit(
    counts: csr_array, settings: VectorSettings, words: list[str] | None, has_unk: bool, seed: int, workers: int | None
) -> Embedding:
    contexts = np.diff(counts.indptr).astype(np.int64)
    size = np.count_nonzero(contexts)
    refines = bool(settings.refinement and size > max(_TINY_UP_TO, settings.dimensions))
    matrix = associations(counts, settings, workers, refines)
    seeds = word_hashes(words or list(map(str, range(counts.shape[1]))), seed)
    with single_threaded_blas():
        if not matrix.data.any():
            vectors = np.zeros((matrix.shape[0], 1), np.float32)
        elif refines:
            vectors = refined_vectors(counts, matrix, settings, seeds, workers)
        else:
            start = seeds if words and settings.subwords else seed
            vectors = truncated_svd(matrix, settings.dimensions, settings.exponent, start, workers)[0]
        del matrix
        if not (words and settings.subwords):
            return Embedding(vectors)
        spellings = ["", *words[1:]] if has_unk else words
        strength = settings.subwords if size > _TINY_UP_TO else 0
        return Embedding(*add_subwords(vectors, spellings, contexts, strength, workers))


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
