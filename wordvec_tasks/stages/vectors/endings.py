"""What the forms of a word say about each other, learned from pairs such as `walk` and `walked`.

A base takes from the vectors of its forms, which together were seen more often. That and the n-grams pull all forms
of a word together, until they fill its list. So each form also gets what its ending does, which moves it away again,
towards other words of the same form.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from wordvec_tasks.compute.arrays import Array, Floats, Longs
from wordvec_tasks.stages.vectors.products import in_blocks, sparse_times

_LONGEST_ENDING = 3
_SHORTEST_STEM = 3
_FEWEST_PAIRS = 20
"""An ending with this many related pairs gets half its effect. With fewer pairs of any kind it is no ending."""
_UNRELATED_UP_TO, _RELATED_FROM = 0.075, 0.225
_EFFECT_WEIGHT = 2.0
# A base takes the first of these from a form, plus up to the second: half of it if the base has that many contexts.
_LEAST_SHARE, _RARE_SHARE, _HALF_RARE = 0.15, 1.8, 500


@dataclass(frozen=True)
class Endings:
    """Pairs of ids that are spelled like a form and its base."""

    forms: Longs
    bases: Longs
    endings: Longs
    """A number for each pair, from 0. Pairs that differ in the same letters have the same number."""

    @classmethod
    def of(cls, words: Sequence[str]) -> Self:
        """The base is the form's stem, or has one more letter that a longer ending replaces."""
        bases: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
        for id, word in enumerate(words):
            bases[word].append(("", id))
            bases[word[:-1]].append((word[-1:], id))
        pairs = defaultdict(list)
        for id, word in enumerate(words):
            for size in range(1, min(_LONGEST_ENDING, len(word) - _SHORTEST_STEM) + 1):
                for letter, base in bases.get(word[:-size], ()):
                    if not letter or (size > 1 and letter != word[-size]):
                        pairs[word[-size:], letter].append((id, base))

        # A word takes the most common of its endings. One that replaces a letter must be twice as common.
        candidates = [ending for ending in pairs if len(pairs[ending]) >= _FEWEST_PAIRS]
        taken: set[int] = set()
        kept = []
        for ending in sorted(candidates, key=lambda ending: (-len(pairs[ending]) / (1 + len(ending[1])), ending)):
            if len(found := [pair for pair in pairs[ending] if pair[0] not in taken]) >= _FEWEST_PAIRS:
                taken.update(form for form, _ in found)
                kept.append(found)
        rows = [(*pair, ending) for ending, found in enumerate(kept) for pair in found]
        return cls(*np.array(rows, np.int64).reshape(-1, 3).T)

    def additions(self, units: Floats, contexts: Longs, trust: Floats, workers: int | None) -> Floats:
        """What to add to each of the `units`. `trust` is how well each is known, from 0 to 1."""
        forms, bases, endings = self.forms, self.bases, self.endings
        if not len(forms):
            return np.zeros_like(units)
        related = self._relatedness(units, workers) * (trust[forms] * trust[bases] > 0)
        size = len(units), endings.max() + 1

        def matrix(values: Array, rows: Longs, columns: Longs, shape: tuple[int, int]) -> csr_array:
            return csr_array((values, (rows, columns)), shape, np.float32)

        means = related / (np.bincount(endings, related)[endings] + _FEWEST_PAIRS)
        differences = matrix(means, endings, forms, size[::-1]) - matrix(means, endings, bases, size[::-1])
        effects = _EFFECT_WEIGHT * (differences @ units)
        shares = related * trust[forms] * (_LEAST_SHARE + _RARE_SHARE / (1 + np.square(contexts[bases] / _HALF_RARE)))
        additions = sparse_times(matrix(shares, bases, forms, (len(units), len(units))), units, workers)
        taken = matrix(related, forms, endings, size) - matrix(shares, bases, endings, size)
        additions += sparse_times(taken, effects, workers)
        return additions

    def _relatedness(self, units: Floats, workers: int | None) -> Floats:
        """From 0 to 1, since `corner` is no form of `corn`. A pair's own cosine counts as much as its ending's mean."""
        cosines = np.empty(len(self.forms), np.float32)

        def measure(pairs: slice) -> None:
            cosines[pairs] = np.einsum("ij,ij->i", units[self.forms[pairs]], units[self.bases[pairs]])

        in_blocks(measure, len(cosines), workers)
        usual = np.bincount(self.endings, cosines) / (np.bincount(self.endings) + _FEWEST_PAIRS)
        evidence = (cosines + usual[self.endings]) / 2
        return np.clip((evidence - _UNRELATED_UP_TO) / (_RELATED_FROM - _UNRELATED_UP_TO), 0, 1).astype(np.float32)
