"""Dictionary entries of several tokens, such as `new york`."""

from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np

from wordvec_tasks.compute.arrays import Flags, Ids, Longs, offsets_of


class Matches(NamedTuple):
    starts: Longs
    ends: Longs
    phrases: Longs
    """Places in `Phrases.joined`."""

    def stays(self, size: int) -> Flags:
        """Which of `size` tokens are left when each phrase is cut down to its first."""
        depth = np.zeros(size + 1, np.int8)
        depth[self.starts + 1] = 1
        depth[self.ends] = -1
        outside: Flags = np.cumsum(depth[:size], dtype=np.int8) == 0
        return outside


class Phrases:
    """A trie of token sequences, which all the places of a text descend together, a level at a time."""

    def __init__(self, joined: Mapping[tuple[str, ...], str]) -> None:
        """`joined` gives the token that replaces each sequence."""
        self.joined = list(joined.values())
        self.longest = max(map(len, joined), default=0)
        words = list(chain.from_iterable(joined))
        self.codes = {word: code for code, word in enumerate(dict.fromkeys(words))}
        codes = np.fromiter(map(self.codes.__getitem__, words), np.int64, len(words))
        offsets = offsets_of(np.fromiter(map(len, joined), np.int64, len(joined)))
        # An edge is a node and a code. Nodes are numbered level by level, so the edges come out sorted, and the one at
        # place `p` leads to node `p + 1`.
        levels, size = [np.empty(0, np.int64)], 0
        alive, nodes = np.arange(len(joined)), np.zeros(len(joined), np.int64)
        for depth in range(self.longest):
            alive = alive[offsets[alive] + depth < offsets[alive + 1]]
            edges, places = np.unique(
                nodes[alive] * len(self.codes) + codes[offsets[alive] + depth], return_inverse=True
            )
            nodes[alive] = size + 1 + places
            levels.append(edges)
            size += len(edges)
        self._edges = np.concatenate(levels)
        self._phrase_at = np.full(size + 1, -1)
        self._phrase_at[nodes] = np.arange(len(nodes))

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
            alive, nodes = alive[known], places[known] + 1
            reached, spelled = candidates[alive] + length, self._phrase_at[nodes]
            whole = spelled >= 0
            ends[alive[whole]], phrases[alive[whole]] = reached[whole], spelled[whole]
            step = onward[reached]
            if not len(alive):
                break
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
