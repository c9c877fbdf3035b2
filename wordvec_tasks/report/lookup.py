"""What the report's look-up knows. It holds words of the vocabulary only, and no hash of any other text."""

from base64 import b64encode
from typing import TypedDict

import numpy as np

from wordvec_tasks.compute.arrays import Array, Longs
from wordvec_tasks.query.model import Model
from wordvec_tasks.report.tables import shown
from wordvec_tasks.stages.graph import NEIGHBORS

_WORDS = 65_000  # Their numbers fit in two bytes.
_NEIGHBORS_EACH = 10
_LONGEST_WORD = 40


class Lookup(TypedDict):
    """Read by `lookup.js`. A word's number is its place in `words`. Bytes are in base64."""

    words: list[str]
    longest: int
    """A longer word is cut."""
    counts: list[tuple[int, int]]
    """Each count, and how many words in a row have it."""
    lengths: str
    """A byte for each word: how many neighbours it has. Empty if the release has none."""
    neighbors: str
    """Their numbers, end to end, as little-endian uint16."""
    scores: str
    """Their cosines in hundredths, as int8."""
    unlisted: int
    """How many words of the corpus the page lacks."""
    unlisted_count: int
    """None of them occurs more often."""
    unlisted_with_id: int
    unk: str
    lowercase: bool
    removes_words: bool


def ranked_ids(release: Model) -> Longs:
    """The most frequent first. Ties go by spelling, since rare words in order of appearance can spell a sentence."""
    ids = sorted(np.flatnonzero(release.occurs).tolist(), key=release.words.__getitem__)
    return np.array(ids, np.int64)[np.argsort(-release.counts[ids], kind="stable")]


def lookup(release: Model, ranked: Longs) -> Lookup:
    listed, beyond = ranked[:_WORDS], ranked[_WORDS:]
    vocabulary, settings = release.manifest.statistics["vocabulary"], release.settings
    without_id = vocabulary["distinct_words"] - len(ranked)
    highest = [row["count"] for row in vocabulary["most_frequent_left_out"]] + release.counts[beyond[:1]].tolist()
    unlisted_count = max([*highest, settings.vocabulary.min_count - 1 if without_id else 0])
    counts, repeats = np.unique(release.counts[listed], return_counts=True)
    lengths, neighbors, scores = _neighbors(release, listed)
    return Lookup(
        words=[shown(word, _LONGEST_WORD) for word in release.spelled(listed.tolist())],
        longest=_LONGEST_WORD,
        counts=list(zip(counts[::-1].tolist(), repeats[::-1].tolist(), strict=True)),
        lengths=_packed(lengths, "u1"),
        neighbors=_packed(neighbors, "<u2"),
        scores=_packed(np.round(100 * scores.astype(np.float64)), "i1"),
        unlisted=len(beyond) + without_id if unlisted_count else 0,  # A token may be spelled like UNK.
        unlisted_count=unlisted_count,
        unlisted_with_id=len(beyond),
        unk=vocabulary["unk"],
        lowercase=settings.preprocess.lowercase,
        removes_words=bool(settings.preprocess.stopwords or settings.preprocess.remove),
    )


def _neighbors(release: Model, listed: Longs) -> tuple[Array, Array, Array]:
    """Those that are listed themselves: how many each word has, their numbers and their cosines."""
    if NEIGHBORS not in release.manifest.files:
        return np.zeros(0), np.zeros(0), np.zeros(0)
    numbers = np.full(len(release.words), -1)
    numbers[listed] = np.arange(len(listed))
    index = release.neighbor_index
    owners, near = numbers[index.ids], numbers[index.neighbors]
    rows = np.flatnonzero((owners >= 0) & (near >= 0) & (index.ranks <= _NEIGHBORS_EACH))
    rows = rows[np.argsort(owners[rows], kind="stable")]
    return np.bincount(owners[rows], minlength=len(listed)), near[rows], index.scores[rows]


def _packed(values: Array, dtype: str) -> str:
    return b64encode(values.astype(dtype).tobytes()).decode()
