"""Dictionary entries of several tokens, such as `new york`."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from wordvec_tasks.compute.arrays import Flags, Ids, Longs


class Matches(NamedTuple):
    starts: Longs
    ends: Longs
    phrases: Longs
    """Places in `Phrases.joined`."""


class Phrases:
    """A trie of token sequences, which all the places of a text descend together, a level at a time."""

    def __init__(self, joined: Mapping[tuple[str, ...], str]) -> None:
        """`joined` gives the token that replaces each sequence."""
        self.joined = list(joined.values())
        self.longest = max(map(len, joined), default=0)
        self.codes = {word: code for code, word in enumerate(dict.fromkeys(word for words in joined for word in words))}
        children: dict[int, int] = {}
        leaves = []
        for words in joined:
            node = 0
            for word in words:
                node = children.setdefault(node * len(self.codes) + self.codes[word], len(children) + 1)
            leaves.append(node)
        self._edges, self._children = np.array(sorted(children.items()), np.int64).reshape(-1, 2).T.copy()
        self._phrase_at = np.full(len(children) + 1, -1)
        self._phrase_at[leaves] = np.arange(len(leaves))

    def find(self, codes: Ids, opens: Flags) -> Matches:
        """Phrases from left to right, the longest first, none overlapping another.

        For each token, `codes` has its number in `self.codes` or -1, and `opens` whether it begins a document.
        """
        candidates = np.flatnonzero(codes >= 0)
        # The code by which each token can continue a phrase, with a last one that continues none.
        onward = np.append(np.where(opens, -1, codes), -1)
        ends, phrases = np.zeros((2, len(candidates)), np.int64)
        alive, nodes, step = np.arange(len(candidates)), np.zeros(len(candidates), np.int64), codes[candidates]
        for length in range(1, self.longest + 1):
            edges = nodes * len(self.codes) + step
            places = np.searchsorted(self._edges, edges).clip(max=len(self._edges) - 1)
            known = (step >= 0) & (self._edges[places] == edges)
            alive, nodes = alive[known], self._children[places[known]]
            reached, spelled = candidates[alive] + length, self._phrase_at[nodes]
            whole = spelled >= 0
            ends[alive[whole]], phrases[alive[whole]] = reached[whole], spelled[whole]
            step = onward[reached]
        found = np.flatnonzero(ends)
        found = found[_without_overlap(candidates[found], ends[found])]
        return Matches(candidates[found], ends[found], phrases[found])


def _without_overlap(starts: Longs, ends: Longs) -> list[int]:
    chosen, done = [], 0
    for index, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        if start >= done:
            chosen.append(index)
            done = end
    return chosen
