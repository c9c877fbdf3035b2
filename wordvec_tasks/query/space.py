"""Cosines computed on demand, with the same scores and order as the stored index."""

from functools import cached_property
from typing import Any

import numpy as np

from wordvec_tasks.compute.arrays import Array, Doubles, Flags, Floats, Longs
from wordvec_tasks.stages.similarity.cosine import inverse_norms


class Space:
    """A row per id, dense or sparse."""

    def __init__(self, rows: Any) -> None:
        self.rows = rows

    def row(self, id: int) -> Doubles:
        row = self.rows[id] if isinstance(self.rows, np.ndarray) else self.rows[[id]].toarray()[0]
        return np.asarray(row, np.float64)

    def cosines(self, query: Doubles) -> Floats:
        """With every row. For dense rows they are only as exact as a float32 product."""
        direction = unit(query).astype(np.float32) if isinstance(self.rows, np.ndarray) else unit(query)
        return np.asarray(self.rows @ direction * self._inverse_norms, np.float32)

    def nearest(self, query: Doubles, top: int, listable: Flags) -> tuple[Longs, Floats]:
        """The `top` listable ids closest to `query` and their cosines: score descending, then id ascending."""
        scale = inverse_norms(query[None])[0]
        if isinstance(self.rows, np.ndarray):
            # A float32 pass rules out all but a few, by more than its rounding could make up.
            rough = self.cosines(query)
            slack = 2 * (len(query) + 2) * np.finfo(np.float32).eps
            ids = np.flatnonzero(listable & (rough >= _kth_largest(rough[listable], top) - slack))
            products = self.rows[ids].astype(np.float64) @ query
        else:
            ids = np.flatnonzero(listable)
            products = (self.rows @ query)[ids]
        scores = (products * (self._inverse_norms[ids] * scale)).astype(np.float32) + np.float32(0)
        order = np.argsort(-scores, kind="stable")[:top]
        return ids[order], scores[order]

    @cached_property
    def _inverse_norms(self) -> Doubles:
        return inverse_norms(self.rows)


def unit(vector: Array) -> Doubles:
    scaled: Doubles = vector * inverse_norms(vector[None])
    return scaled


def unit_rows(rows: Floats) -> Floats:
    """Rows of length 1. One that has no length, or no finite one, becomes zeros."""
    with np.errstate(all="ignore"):
        scales = 1 / np.sqrt(np.einsum("ij,ij->i", rows, rows))
        units: Floats = rows * scales[:, None]
    units[~np.isfinite(scales) | (scales == 0)] = 0
    return units


def centred_cosines(vectors: Floats) -> Floats:
    """Of each row with each other. What they all have in common is taken out first."""
    units = unit_rows(vectors)
    units = unit_rows(units - units.mean(axis=0))
    return units @ units.T


def _kth_largest(values: Array, k: int) -> float:
    return float(np.partition(values, -k)[-k]) if k < len(values) else -np.inf
