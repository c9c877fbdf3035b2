"""What an ending does to a word, learned from pairs such as `walk` and `walked`.

N-grams pull all forms of a word together, until they fill its list. Adding what its ending does moves each form away
again, towards other words of the same form.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wordvec_tasks.compute.arrays import Floats

_LONGEST_ENDING = 3
_SHORTEST_STEM = 3
_FEWEST_PAIRS = 20
"""An ending with this many related pairs gets half its effect. With fewer pairs of any kind it is no ending."""
_UNRELATED_UP_TO, _RELATED_FROM = 0.05, 0.2


def add_endings(vectors: Floats, units: Floats, words: Sequence[str], weight: float) -> None:
    """Add to `vectors` the mean difference between the `units` of the words with an ending and of their bases."""
    for forms, bases in (np.array(pairs).T for pairs in _pairs_by_ending(words)):
        cosines = np.einsum("ij,ij->i", units[forms], units[bases])
        # `corner` is no form of `corn`.
        related = np.clip((cosines - _UNRELATED_UP_TO) / (_RELATED_FROM - _UNRELATED_UP_TO), 0, 1)
        effect = related @ (units[forms] - units[bases]) / (related.sum() + _FEWEST_PAIRS)
        vectors[forms] += np.outer(weight * related, effect)


def _pairs_by_ending(words: Sequence[str]) -> list[list[tuple[int, int]]]:
    """The ids of a form and its base. The base is the stem, or has one letter that a longer ending replaces."""
    bases: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
    for id, word in enumerate(words):
        bases[word].append(("", id))
        bases[word[:-1]].append((word[-1:], id))
    candidates = defaultdict(list)
    for id, word in enumerate(words):
        for size in range(1, min(_LONGEST_ENDING, len(word) - _SHORTEST_STEM) + 1):
            for letter, base in bases.get(word[:-size], ()):
                if not letter or (size > 1 and letter != word[-size]):
                    candidates[word[-size:], letter].append((id, base))

    # A word takes the most common of its endings. One that replaces a letter must be twice as common.
    ranked = sorted(candidates, key=lambda ending: (-len(candidates[ending]) / (1 + len(ending[1])), ending))
    taken: set[int] = set()
    found = []
    for ending in ranked:
        if len(pairs := [pair for pair in candidates[ending] if pair[0] not in taken]) >= _FEWEST_PAIRS:
            taken.update(form for form, _ in pairs)
            found.append(pairs)
    return found
