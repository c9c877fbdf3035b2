"""Single numbers for how much one release is like another."""

import numpy as np

from wordvec_tasks.query.model import Model
from wordvec_tasks.query.space import centred_cosines
from wordvec_tasks.report.frequency import leaders, most_frequent, shared_ids

_WORDS_COMPARED = 1000
_NEIGHBORS_COMPARED = 10
_VECTORS_COMPARED = 200
_LEAST_COUNT = 50


def words_kept(old: Model, new: Model) -> float:
    """The share of the old corpus's tokens that the new one still has, word by word. Growth loses none.

    If the new corpus is smaller, the old counts are scaled down to its size.
    """
    old_ids, new_ids = shared_ids(old, new)
    scale = min(new.manifest.statistics["tokens"] / old.manifest.statistics["tokens"], 1)
    kept = np.minimum(old.counts[old_ids] * scale, new.counts[new_ids]).sum()
    return float(kept / (old.counts[old.is_word].sum() * scale))


def vector_agreement(old: Model, new: Model) -> float | None:
    """The correlation between the two releases' cosines among frequent words. A rotation does not change it.

    None if too few frequent words are shared.
    """
    old_ids, new_ids = shared_ids(old, new)
    counts = np.minimum(old.counts[old_ids], new.counts[new_ids])
    chosen = leaders(np.flatnonzero(counts >= _LEAST_COUNT), counts, _VECTORS_COMPARED)
    if len(chosen) < _VECTORS_COMPARED:
        return None
    pairs = np.triu_indices(len(chosen), 1)
    then, now = (centred_cosines(side.vectors[ids[chosen]])[pairs] for side, ids in ((old, old_ids), (new, new_ids)))
    return float(np.corrcoef(then, now)[0, 1]) if then.std() and now.std() else None


def neighbor_overlap(old: Model, new: Model) -> float:
    """The share of their nearest neighbours that the old release's most frequent words keep. A lost word keeps none."""
    top = min(_NEIGHBORS_COMPARED, old.settings.similarity.top, new.settings.similarity.top)
    kept = listed = 0
    for word in old.spelled(most_frequent(old, _WORDS_COMPARED)):
        before = {neighbor for neighbor, _ in old.most_similar(word, topn=top)}
        listed += len(before)
        if word in new.word_to_id:
            kept += sum(neighbor in before for neighbor, _ in new.most_similar(word, topn=top))
    return kept / listed if listed else 1.0
