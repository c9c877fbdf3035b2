"""Words that came, went, were renumbered, or are used more or less often than they were."""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from wordvec_tasks.compute.arrays import Array, Doubles, Longs
from wordvec_tasks.query.model import Model

# Words come in bursts, which the likelihood ratio knows nothing of, so the bar is far above the usual 3.84.
_LEAST_SIGNIFICANCE = 50
# In a large corpus, a shift can be significant and still too small to matter.
_LEAST_FACTOR = 1.1


@dataclass(frozen=True)
class Counted:
    word: str
    count: int


@dataclass(frozen=True)
class Shift:
    word: str
    before: int
    after: int
    expected: int
    """The count that it would have now, had it kept its share of the corpus."""
    significance: float
    """The log-likelihood ratio G²."""


@dataclass(frozen=True)
class WordChanges:
    ids_stable: bool
    """Whether every old id still stands for the same word."""
    ids_changed: int
    gained_total: int
    lost_total: int
    shifts_total: int
    gained: list[Counted]
    lost: list[Counted]
    shifts: list[Shift]


def compare_words(old: Model, new: Model, top: int = 20) -> WordChanges:
    """Each list holds its `top` leaders. A word whose id is retired is lost."""
    old_ids, new_ids = shared_ids(old, new)
    before, after = old.counts[old_ids], new.counts[new_ids]
    gained, lost = _present_except(new, new_ids[before > 0]), _present_except(old, old_ids[after > 0])
    changed = changed_ids(old, new)

    totals = int(old.counts.sum()), int(new.counts.sum())
    expected, significance = before * (totals[1] / totals[0]), log_likelihood_ratio(before, after, *totals).round(1)
    large = (after >= expected * _LEAST_FACTOR) | (after * _LEAST_FACTOR <= expected)
    shifted = np.flatnonzero(large & (significance >= _LEAST_SIGNIFICANCE))
    shifts = [
        Shift(new.words[new_ids[at]], int(before[at]), int(after[at]), round(expected[at]), float(significance[at]))
        for at in leaders(shifted, significance, top)
    ]
    totals_by_list = len(gained), len(lost), len(shifted)
    return WordChanges(
        not changed, changed, *totals_by_list, _counted(new, gained, top), _counted(old, lost, top), shifts
    )


def changed_ids(old: Model, new: Model) -> int:
    """How many of the old ids are gone, or name another word, or have lost their word to another id."""
    pairs = zip_longest(old.words, new.words[: len(old.words)])
    return sum(now != "" or then in new.word_to_id for then, now in pairs if then and then != now)


def shared_ids(old: Model, new: Model) -> tuple[Longs, Longs]:
    """The old and the new id of each word that both have, UNK aside."""
    known = old.word_to_id
    old_ids = np.array([known.get(word, -1) for word in new.words], np.int64)
    new_ids = np.flatnonzero(new.is_word & (old_ids >= 0) & old.is_word[old_ids])
    return old_ids[new_ids], new_ids


def log_likelihood_ratio(before: Longs, after: Longs, total_before: int, total_after: int) -> Doubles:
    """G² for each pair of Poisson counts, against one rate in both corpora."""
    rate = (before + after) / (total_before + total_after)
    ratio = np.zeros(len(rate))
    for counts, total in (before, total_before), (after, total_after):
        seen = counts > 0
        ratio[seen] += 2 * counts[seen] * np.log(counts[seen] / (rate[seen] * total))
    return ratio


def leaders(positions: Longs, scores: Array, top: int) -> Longs:
    """The `top` of these positions by score, ties in the order given."""
    return positions[np.argsort(-scores[positions], kind="stable")[:top]]


def most_frequent(model: Model, top: int) -> Longs:
    """Ids of words that occur, the most frequent first."""
    return leaders(np.flatnonzero(model.occurs), model.counts, top)


def _present_except(model: Model, ids: Longs) -> Longs:
    present = model.occurs.copy()
    present[ids] = False
    return np.flatnonzero(present)


def _counted(model: Model, ids: Longs, top: int) -> list[Counted]:
    return [Counted(model.words[id], int(model.counts[id])) for id in leaders(ids, model.counts, top)]
