"""A map on which frequent words lie near the words that they resemble, and no label covers another."""

from dataclasses import dataclass
from unicodedata import east_asian_width

import numpy as np

from wordvec_tasks.compute.arrays import Array, Floats, Longs
from wordvec_tasks.compute.blas import single_threaded_blas
from wordvec_tasks.query.model import Model
from wordvec_tasks.query.space import centred_cosines
from wordvec_tasks.report.tables import shown

_WIDE = 144, 30  # Columns, and the most rows.
_NARROW = 42, 56
_LONGEST_LABEL = 16
_GAP = 2
_ROW_HEIGHT = 2.5  # In columns.
_STEPS = 150
_EXAGGERATED_STEPS = 40
_REACH = 4  # The rank by which the pull of a neighbour has fallen to 1 / e.


@dataclass(frozen=True)
class Label:
    id: int
    text: str
    x: float
    """Of its middle, in columns: widths of a Latin letter."""
    y: float


@dataclass(frozen=True)
class WordMap:
    width: float
    height: float
    labels: list[Label]


def word_maps(model: Model, ids: Longs) -> tuple[WordMap, WordMap]:
    """For a wide screen, and turned on its side for a narrow one."""
    with single_threaded_blas():
        places = _embed(model.vectors[ids])
    places = 0.05 + 0.9 * (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9)
    texts = {id: shown(model.words[id], _LONGEST_LABEL) for id in ids.tolist()}
    return _lay_out(texts, places, *_WIDE), _lay_out(texts, places[:, ::-1], *_NARROW)


def _lay_out(texts: dict[int, str], places: Array, columns: int, most_rows: int) -> WordMap:
    """Each word in turn takes the free place that is nearest to its own. One that finds none is left out."""
    rows = min(most_rows, 4 + len(texts) * most_rows // 120)
    room = np.tile(np.arange(columns, 0, -1), (rows, 1))  # The free columns from each cell rightwards.
    starts, heights = np.arange(columns), (np.arange(rows) + 0.5) * _ROW_HEIGHT
    labels = []
    for (id, text), (x, y) in zip(texts.items(), places * [columns, rows * _ROW_HEIGHT], strict=True):
        width = _GAP + round(sum(map(_letter_width, text)))
        cost = np.where(room >= width, (starts + width / 2 - x) ** 2 + (heights[:, None] - y) ** 2, np.inf)
        row, start = divmod(int(cost.argmin()), columns)
        if np.isfinite(cost[row, start]):
            room[row, : start + width] = np.minimum(room[row, : start + width], start - starts[: start + width])
            labels.append(Label(id, text, start + width / 2, float(heights[row])))
    return WordMap(columns, rows * _ROW_HEIGHT, labels)


def _letter_width(letter: str) -> float:
    if east_asian_width(letter) in "WF":
        return 1.8
    return 1.5 if letter in "mw" or letter.isupper() else 1


def _embed(vectors: Floats) -> Floats:
    """Exact t-SNE from the principal components. Affinities follow the ranks of cosines, so their scale is moot."""
    size = len(vectors)
    if size < 3:
        return np.eye(size, 2, dtype=np.float32)
    cosines = centred_cosines(vectors)
    places: Floats = np.linalg.eigh(cosines)[1][:, :-3:-1] * np.float32(0.1)
    np.fill_diagonal(cosines, -np.inf)
    pull = np.exp(-np.minimum(np.argsort(np.argsort(-cosines, kind="stable")) / _REACH, 30)).astype(np.float32)
    pull = (pull + pull.T) / (2 * pull.sum())

    velocity = np.zeros_like(places)
    for step in range(_STEPS):
        x, y = places.T.copy()
        closeness = 1 / (1 + (x[:, None] - x) ** 2 + (y[:, None] - y) ** 2)
        np.fill_diagonal(closeness, 0)
        forces = (pull * (3 if step < _EXAGGERATED_STEPS else 1) - closeness / closeness.sum()) * closeness
        velocity = 0.8 * velocity + size / 2 * (forces @ places - forces.sum(axis=1)[:, None] * places)
        places = places + velocity
    return places
