"""Distance weights as whole numbers, so that the order of summing cannot change a bit."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from wordvec_tasks.compute.arrays import Array, Longs
from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.stages.cooccurrence.settings import CooccurrenceSettings, Weighting

# Up to this distance 1/d is exact. The next prime would leave too few of a cell's 63 bits for the count.
_EXACT_HARMONICS = 22
_CELL_BITS = 63
# Below this, a sum survives being divided by the scale and multiplied again.
_RESTORABLE_BITS = 51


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

    def bits(self, word_counts: Longs) -> int:
        """The most that a cell's sum can take."""
        return (int(word_counts.max(initial=0)) * int(self.left.sum() + self.right.sum())).bit_length()

    def require_no_overflow(self, word_counts: Longs) -> None:
        if self.bits(word_counts) > _CELL_BITS:
            raise SettingsError("a cell could pass 63 bits on this corpus; lower cooccurrence.window")

    def finish(self, sums: Array) -> Array:
        return sums if self.dtype == np.int64 else sums / self.scale

    def can_restore(self, word_counts: Longs) -> bool:
        return self.dtype == np.int64 or self.bits(word_counts) < _RESTORABLE_BITS

    def restore(self, cells: Array) -> Array:
        """Undo `finish`."""
        return cells if self.dtype == np.int64 else np.rint(cells * self.scale).astype(np.int64)


@dataclass(frozen=True)
class Pairing:
    """Two weightings in one cell, the second in the high bits, so that one pass counts both."""

    second: Weighting
    shift: int

    @classmethod
    def of(cls, settings: CooccurrenceSettings, second: Weighting, word_counts: Longs) -> Self | None:
        """None if the two would not fit. With the default window, that is from about 800 million English tokens."""
        low, high = (weights.bits(word_counts) for weights in _both(settings, second))
        return cls(second, low) if second != settings.weighting and low + high <= _CELL_BITS else None

    def weights(self, settings: CooccurrenceSettings) -> Weights:
        low, high = _both(settings, self.second)
        return replace(low, left=low.left + (high.left << self.shift), right=low.right + (high.right << self.shift))

    def first_sums(self, cells: Array) -> Array:
        return cells & ((1 << self.shift) - 1)

    def second_sums(self, cells: Array) -> Array:
        return cells >> self.shift


def _both(settings: CooccurrenceSettings, second: Weighting) -> tuple[Weights, Weights]:
    return Weights.of(settings), Weights.of(settings.model_copy(update={"weighting": second}))
