"""Distance weights as whole numbers, so that the order of summing cannot change a bit."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from wordvec_tasks.compute.arrays import Array, Longs
from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.stages.cooccurrence.settings import CooccurrenceSettings

# Up to this distance 1/d is exact. The next prime would leave too few of a cell's 63 bits for the count.
_EXACT_HARMONICS = 22


@dataclass(frozen=True)
class Weights:
    left: Longs
    """What a context at distance d on the left adds, at index d - 1; empty if that side does not count."""
    right: Longs
    scale: int
    """The whole number that stands for 1."""
    dtype: np.dtype[Any]
    """The finished matrix's type."""

    @classmethod
    def of(cls, settings: CooccurrenceSettings) -> Self:
        window = settings.window
        distances = np.arange(1, window + 1, dtype=np.int64)
        match settings.weighting:
            case "flat":
                scale, weights = 1, np.ones_like(distances)
            case "linear":
                scale, weights = window, window + 1 - distances
            case "harmonic":
                scale = math.lcm(*range(1, min(window, _EXACT_HARMONICS) + 1))
                weights = (scale + distances // 2) // distances
        return cls(
            left=weights[:0] if settings.direction == "right" else weights,
            right=weights[:0] if settings.direction == "left" else weights,
            scale=scale,
            dtype=np.dtype(np.int64 if settings.weighting == "flat" else np.float64),
        )

    @property
    def contexts(self) -> int:
        """The most that one centre has."""
        return len(self.left) + len(self.right)

    def require_no_overflow(self, word_counts: Longs) -> None:
        if int(word_counts.max(initial=0)) * int(self.left.sum() + self.right.sum()) >= 2**63:
            raise SettingsError("a cell could pass 63 bits on this corpus; lower cooccurrence.window")

    def finish(self, sums: Array) -> Array:
        return sums if self.dtype == np.int64 else sums / self.scale
