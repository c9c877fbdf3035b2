"""A matplotlib plot of chosen words."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from wordvec_tasks.compute.arrays import Doubles
from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.core.extras import import_extra
from wordvec_tasks.query.arguments import require_whole
from wordvec_tasks.query.model import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

log = logging.getLogger("wordvec")

_POINTS_PER_INCH = 72
_GAP = 6
_STEPS = sorted(range(-8, 9), key=abs)


def plot_words(release: Model, words: Sequence[str], neighbors: int, guess: bool, axes: "Axes | None") -> "Axes":
    """See `Release.plot`."""
    require_whole("neighbors", neighbors, 0)
    if not words:
        raise SettingsError("the plot needs at least one word")
    pyplot = import_extra("matplotlib.pyplot", "matplotlib", "plot")
    vectors = {word: release.unit_vector(word, guess) for word in words}
    colors = {word: f"C{number if neighbors else 0}" for number, word in enumerate(vectors)}
    shown = {release.find(word) for word in words}
    for word in words if neighbors else ():
        for near, _ in release.most_similar(word, topn=neighbors, guess=guess):
            if (id := release.id_of(near)) not in shown:
                shown.add(id)
                vectors[near], colors[near] = release.unit_vector(near), colors[word]

    points = _principal_plane(np.array(list(vectors.values())))
    axes = axes or pyplot.subplots(figsize=(8, 6))[1]
    axes.scatter(
        points[:, 0], points[:, 1], c=list(colors.values()), s=[45 if word in words else 12 for word in vectors]
    )
    axes.set(xticks=[], yticks=[])
    axes.margins(0.15)
    axes.autoscale_view()
    _label(axes, list(vectors), points)
    return axes


def _label(axes: "Axes", words: list[str], points: Doubles) -> None:
    """Each label takes the nearest free place beside its point, since neighbours often lie almost on one spot."""
    fonts, pixels = _fonts_for("".join(words)), axes.figure.dpi / _POINTS_PER_INCH
    taken = np.empty((0, 4))
    for word, point in zip(words, points, strict=True):
        # Without `parse_math=False`, a word with two `$` would be read as a formula.
        probe = axes.text(0, 0, word, parse_math=False, family=fonts)
        width, height = np.array(probe.get_window_extent().size) / pixels + 1
        probe.remove()
        offsets = np.array([(x, height * (step - 0.5)) for step in _STEPS for x in (_GAP, -_GAP - width)])
        corners = axes.transData.transform(point) / pixels + offsets
        boxes = np.hstack([corners, np.add(corners, (width, height))])
        clashes = ((boxes[:, None, :2] < taken[:, 2:]) & (boxes[:, None, 2:] > taken[:, :2])).all(axis=2).sum(axis=1)
        best = int(clashes.argmin())
        taken = np.vstack([taken, boxes[best]])
        # A label that had to move up or down gets a line to its point.
        line = {"arrowstyle": "-", "color": "0.7", "linewidth": 0.5, "relpos": (best % 2, 0.5)} if best > 1 else None
        label = axes.annotate(word, tuple(point), tuple(offsets[best]), textcoords="offset points", arrowprops=line)
        label.set(parse_math=False, family=fonts, verticalalignment="bottom")


def _principal_plane(rows: Doubles) -> Doubles:
    left, lengths, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    points = (left * lengths)[:, :2]
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))


def _fonts_for(characters: str) -> list[str]:
    """The user's own fonts, then installed ones for the characters that they lack. matplotlib's has no Chinese."""
    from matplotlib import font_manager, rcParams

    def lacking(file: str, codes: set[int]) -> set[int]:
        font = font_manager.get_font(file)
        return {code for code in codes if not font.get_char_index(code)}

    families = list(rcParams["font.family"])
    missing = lacking(font_manager.findfont(font_manager.FontProperties()), set(map(ord, characters)))
    for font in font_manager.fontManager.ttflist:
        # "Last Resort" has a box for every character.
        if missing and "lastresort" not in font.name.replace(" ", "").lower():
            if (still := lacking(font.fname, missing)) != missing:
                families.append(font.name)
            missing = still
    if missing:
        log.warning("matplotlib knows no font with %r. Install one, such as Noto Sans CJK.", chr(min(missing)))
    return families
