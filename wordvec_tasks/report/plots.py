"""The rank-frequency and coverage curves, as points in a unit square for the page to draw."""

from dataclasses import dataclass

import numpy as np

from wordvec_tasks.compute.arrays import Array
from wordvec_tasks.query.model import Model

_POINTS = 160
_MILESTONE = 0.9

Ticks = list[tuple[float, str]]


@dataclass(frozen=True)
class Plot:
    title: str
    remark: str
    points: list[tuple[float, float]]
    x_ticks: Ticks
    y_ticks: Ticks


def frequency_plots(model: Model, tokens: int) -> list[Plot]:
    """`tokens` counts those without an id too."""
    counts = np.sort(model.counts[model.occurs])[::-1]
    if not len(counts):
        return []
    covered = np.cumsum(counts) / tokens
    ranks = np.unique(np.geomspace(1, len(counts), _POINTS).round().astype(np.int64))
    xs, x_ticks = _log_axis(ranks)
    ys, y_ticks = _log_axis(counts[ranks - 1])
    enough = min(int(np.searchsorted(covered, _MILESTONE)), len(counts) - 1)
    return [
        Plot(
            "Count by rank",
            f"Counts in the vocabulary run from {counts[0]:,} down to {counts[-1]:,}.",
            list(zip(xs, ys, strict=True)),
            x_ticks,
            y_ticks,
        ),
        Plot(
            "Coverage by rank",
            f"The {enough + 1:,} most frequent words make up {covered[enough]:.0%} of all tokens.",
            list(zip(xs, covered[ranks - 1].tolist(), strict=True)),
            x_ticks,
            [(quarter / 4, f"{quarter / 4:.0%}") for quarter in range(5)],
        ),
    ]


def _log_axis(values: Array) -> tuple[list[float], Ticks]:
    span = max(float(np.log10(values.max())), 1)
    ticks = [(power / span, f"{10 ** (power % 3)}{' kMGT'[power // 3]}".strip()) for power in range(int(span) + 1)]
    return (np.log10(values) / span).tolist(), ticks
