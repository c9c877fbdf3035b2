"""Plots of a workspace's recent refreshes, as one SVG image. It holds numbers and dates, and no text of the corpus."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from wordvec_tasks.report.templates import template


class Refresh(NamedTuple):
    time: float
    action: str
    """`published`, `held` or `rolled back`."""
    figures: Mapping[str, object]


class Point(NamedTuple):
    x: float
    y: float
    action: str


@dataclass(frozen=True)
class Panel:
    """Places run from 0 to 1."""

    title: str
    last: str
    points: list[Point]
    ticks: list[tuple[float, str]]


def _short(value: float) -> str:
    thousands = min(int(math.log10(max(value, 1))) // 3, 4)
    return f"{value / 1000**thousands:.4g}{' kMGT'[thousands]}".strip()


def _bytes(value: float) -> str:
    return f"{_short(value)}B"


# Each plot's title, the figure that it reads, what it makes of that figure, and how it writes the result.
_PLOTS: list[tuple[str, str, Callable[[float], float], Callable[[float], str]]] = [
    ("Tokens", "tokens", float, _short),
    ("Vocabulary", "words", float, _short),
    ("UNK rate", "unk_rate", float, lambda rate: f"{100 * rate:.3g}%"),
    ("Drift (1 − cosine with the parent)", "parent_cosine", lambda cosine: max(1 - cosine, 0), "{:.3g}".format),
    ("Run time", "seconds", float, lambda seconds: f"{seconds:,.0f} s" if seconds >= 100 else f"{seconds:.3g} s"),
    ("Disk", "disk", float, _bytes),
]


def render_trends(refreshes: Sequence[Refresh]) -> str:
    """Oldest first. They are evenly spaced, since a wrong clock must not change their order."""
    places = [(at + 0.5) / len(refreshes) for at in range(len(refreshes))]
    ends = sorted({0, len(refreshes) - 1})
    dates = [(places[at], datetime.fromtimestamp(refreshes[at].time, UTC).strftime("%d %b %H:%M")) for at in ends]
    marks = [(x, each.action) for x, each in zip(places, refreshes, strict=True) if each.action != "published"]
    return template("trends.html").render(panels=panels(refreshes, places), dates=dates, marks=marks)


def panels(refreshes: Sequence[Refresh], places: Sequence[float]) -> list[Panel]:
    found = []
    for title, key, measure, written in _PLOTS:
        values = [
            Point(x, measure(figure), each.action)
            for x, each in zip(places, refreshes, strict=True)
            if isinstance(figure := each.figures.get(key), int | float)
        ]
        top = _round_up(max((point.y for point in values), default=0))
        last = written(values[-1].y) if values and values[-1].x == places[-1] else ""
        points = [point._replace(y=point.y / top) for point in values]
        found.append(Panel(title, last, points, [(part, written(part * top)) for part in (0, 0.5, 1)]))
    return found


def _round_up(value: float) -> float:
    if value <= 0:
        return 1
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 1.2, 1.6, 2, 3, 4, 6, 8, 10, 12) if step * power >= value)
