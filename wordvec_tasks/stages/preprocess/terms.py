"""Dictionary entries that the word rules would cut up, such as `c++` and `马克·吐温`."""

import re
from collections import defaultdict
from collections.abc import Iterable

from wordvec_tasks.stages.preprocess.patterns import LETTER, WORD


class Terms:
    """Finds entries from left to right, the longest first, and never in the middle of a word of a spaced script."""

    def __init__(self, entries: Iterable[str], ignore_case: bool) -> None:
        self._ignore_case = ignore_case
        # A plain word or a lone character is whole already, and must not be cut out of a longer word.
        self._terms = {self._fold(entry) for entry in entries if len(entry) > 1 and not WORD.fullmatch(entry)}
        lengths = defaultdict(set)
        for term in self._terms:
            lengths[term[:2]].add(len(term))
        self._lengths = {start: sorted(found, reverse=True) for start, found in lengths.items()}
        firsts, seconds = (re.escape("".join({start[place] for start in lengths})) for place in (0, 1))
        self._start = re.compile(f"[{firsts}](?=[{seconds}])") if lengths else None
        self.ascii_marks = {mark for term in self._terms if term.isascii() for mark in term if not mark.isalnum()}
        """ASCII text that holds none of these characters holds no term."""

    def split(self, text: str) -> list[str]:
        """Like `re.split` with a group: the terms are at the odd places, between the stretches of other text."""
        if self._start is None:
            return [text]
        folded, parts, done = self._fold(text), [], 0
        for candidate in self._start.finditer(folded):
            start = candidate.start()
            if start < done:
                continue
            for length in self._lengths.get(folded[start : start + 2], ()):
                end = start + length
                if folded[start:end] in self._terms and not _inside_word(text, start) and not _inside_word(text, end):
                    parts += [text[done:start], text[start:end]]
                    done = end
                    break
        return [*parts, text[done:]]

    def _fold(self, text: str) -> str:
        # Left to `lower`, `İ` would shift all later places, and `Σ` would depend on its neighbours.
        return text.replace("İ", "i").lower().replace("ς", "σ") if self._ignore_case else text


def _inside_word(text: str, place: int) -> bool:
    return 0 < place < len(text) and all(LETTER.match(side, concurrent=False) for side in text[place - 1 : place + 1])
