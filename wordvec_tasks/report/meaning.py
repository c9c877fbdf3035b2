"""Words whose meaning moved further than chance moves words of their frequency."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from wordvec_tasks.compute.arrays import Doubles, Floats, Longs
from wordvec_tasks.compute.blas import single_threaded_blas
from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.query.model import Model
from wordvec_tasks.query.space import unit_rows
from wordvec_tasks.report.frequency import leaders, shared_ids

LEAST_COUNT = 20
FEWEST_WORDS = 100

_MOST_WORDS = 30_000
_MOST_ANCHORS = 5_000
_MOST_DIMENSIONS = 300
_MOST_SUSPECTS = 100
# With fewer, the alignment could fit a moved word as well as it fits the others.
_WORDS_PER_DIMENSION = 5
_RIDGE = 1e-3
_BAND = 200
# Where next to nothing moved, the spread is next to zero and any trifle would stand out.
_LEAST_SPREAD = 0.02
_NEIGHBORS = 10
_LEAST_SCORE = 4


@dataclass(frozen=True)
class Move:
    word: str
    before: int
    after: int
    distance: float
    """One minus the cosine of its aligned vectors."""
    usual_distance: float
    """The median distance of words that are about as frequent."""
    overlap: float
    """The share of its nearest neighbours that it kept."""
    score: float
    """How many spreads its distance is above the usual one, times the share of neighbours that it lost."""
    old_neighbors: list[str]
    new_neighbors: list[str]


@dataclass(frozen=True)
class MeaningChanges:
    compared: int
    median_distance: float
    moved_total: int
    unexamined: int
    """Words that are far from where they were, but past the 100 whose neighbours are compared."""
    moved: list[Move]


def compare_meanings(old: Model, new: Model, top: int = 20) -> MeaningChanges | None:
    """The `top` moves, or None if too few frequent words are shared to tell what is usual."""
    old_ids, new_ids = shared_ids(old, new)
    before, after = old.counts[old_ids], new.counts[new_ids]
    # Sampling noise adds up as 1 / before + 1 / after, so the rarer side counts for more.
    evidence = before / np.maximum(before + after, 1) * after
    chosen = leaders(np.flatnonzero(np.minimum(before, after) >= LEAST_COUNT), evidence, _MOST_WORDS)
    then, now = _from_contexts(old, old_ids[chosen]), _from_contexts(new, new_ids[chosen])
    if not (placed := then.any(axis=1) & now.any(axis=1)).all():
        chosen, then, now = chosen[placed], then[placed], now[placed]
    if len(chosen) < FEWEST_WORDS:
        return None

    with single_threaded_blas():
        then, now = _on_principal_axes(then), _on_principal_axes(now)
        distances = (_aligned_distances(then, now) + _aligned_distances(now, then)) / 2
        usual, spread = _noise(distances, np.log(evidence[chosen]))
        excess = (distances - usual) / spread
        far = np.flatnonzero(excess >= _LEAST_SCORE)
        suspects = leaders(far, excess, _MOST_SUSPECTS)
        neighborhoods = _nearest(then, suspects), _nearest(now, suspects)

    words = [new.words[id] for id in new_ids[chosen].tolist()]
    moves = []
    for at, left, joined in zip(suspects, *neighborhoods, strict=True):
        overlap = len({*left} & {*joined}) / _NEIGHBORS
        if (score := excess[at] * (1 - overlap)) >= _LEAST_SCORE:
            move = Move(
                word=words[at],
                before=int(before[chosen[at]]),
                after=int(after[chosen[at]]),
                distance=round(float(distances[at]), 3),
                usual_distance=round(float(usual[at]), 3),
                overlap=overlap,
                score=round(float(score), 1),
                old_neighbors=[words[near] for near in left],
                new_neighbors=[words[near] for near in joined],
            )
            moves.append(move)
    moves.sort(key=lambda move: -move.score)
    median = round(float(np.median(distances)), 3)
    return MeaningChanges(len(chosen), median, len(moves), len(far) - len(suspects), moves[:top])


def _from_contexts(model: Model, ids: Longs) -> Floats:
    """Unit vectors without their subwords. A word's spelling never changes, so it would hide a change of meaning."""
    with suppress(ReleaseError), np.errstate(all="ignore"), single_threaded_blas():
        if model.guesser:
            return unit_rows(model.guesser.without_spelling(model.vectors, model.words, ids))
    return unit_rows(model.vectors[ids])


def _on_principal_axes(units: Floats) -> Floats:
    """The same directions, with the dimensions that matter most first, however the release was rotated."""
    sample = np.ascontiguousarray(units[:: -(-len(units) // _MOST_ANCHORS)])
    axes = np.linalg.eigh((sample.T @ sample).astype(np.float64))[1][:, ::-1]
    return unit_rows(units @ axes[:, : min(_MOST_DIMENSIONS, len(units) // _WORDS_PER_DIMENSION)].astype(np.float32))


def _aligned_distances(source: Floats, target: Floats) -> Floats:
    """Each row's cosine distance from the leading dimensions of `target` to their best linear prediction by `source`.

    Which directions make the cut of a truncated SVD is largely chance, but the leading third of one basis lies
    well within the other. A linear map, unlike a rotation, also absorbs another scaling of the dimensions.
    """
    shared = min(source.shape[1], target.shape[1])
    leading = np.ascontiguousarray(target[:, : max(shared // 3, min(shared, 16))])
    step = -(-len(source) // _MOST_ANCHORS)
    anchors = np.ascontiguousarray(source[::step])
    gram = (anchors.T @ anchors).astype(np.float64)
    gram[np.diag_indices_from(gram)] += _RIDGE * gram.diagonal().mean()
    mapping = np.linalg.solve(gram, anchors.T @ leading[::step]).astype(np.float32)
    distances: Floats = np.clip(1 - np.einsum("ij,ij->i", unit_rows(source @ mapping), unit_rows(leading)), 0, 2)
    return distances


def _noise(distances: Floats, levels: Doubles) -> tuple[Doubles, Doubles]:
    """The median distance at each word's level of frequency, and the spread from it up to the ninth decile.

    `levels` descend. Most words keep their meaning, so each band of them is its own control.
    """
    bands = np.array_split(np.arange(len(levels)), max(len(levels) // _BAND, 1))[::-1]
    middles = [levels[band[len(band) // 2]] for band in bands]
    quantiles = np.array([np.quantile(distances[band], [0.5, 0.9]) for band in bands])
    median, high = (np.interp(levels, middles, column) for column in quantiles.T)
    return median, high - median + _LEAST_SPREAD


def _nearest(units: Floats, rows: Longs) -> list[list[int]]:
    cosines = units[rows] @ units.T
    cosines[np.arange(len(rows)), rows] = -np.inf
    floors = np.partition(cosines, -_NEIGHBORS, axis=1)[:, -_NEIGHBORS]
    return [
        leaders(np.flatnonzero(row >= floor), row, _NEIGHBORS).tolist()
        for row, floor in zip(cosines, floors, strict=True)
    ]
