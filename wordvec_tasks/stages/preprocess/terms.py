"""Dictionary entries that the word rules would cut up, such as `c++` and `马克·吐温`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from wordvec_tasks.stages.preprocess.patterns import HAN, LETTER, WORD, lines_with


class Terms:
    """Finds entries from left to right, the longest first, and never in the middle of a word of a spaced script."""

    def __init__(self, entries: Iterable[str], ignore_case: bool) -> None:
        self._ignore_case = ignore_case
        # A plain word or a lone character is whole already, and must not be cut out of a longer word.
        terms = [entry for entry in entries if len(entry) > 1 and ("_" in entry or not WORD.fullmatch(entry))]
        self._terms = set(map(self._fold, terms))
        lengths = defaultdict(set)
        for term in self._terms:
            lengths[term[:2]].add(len(term))
        self._lengths = {start: sorted(found, reverse=True) for start, found in lengths.items()}
        # Every term holds a Han character or a mark, and so most lines need no search.
        signs = {sign for sign in set("".join(self._terms)) if not sign.isalnum() or HAN.match(sign)}
        self._sign = re.compile(_one_of(signs))
        firsts, seconds = (_one_of({start[place] for start in lengths}) for place in (0, 1))
        self._start = re.compile(f"{firsts}(?={seconds})(?<![a-z][a-z])")
        self.ascii_marks = set(filter(str.isascii, signs))
        """ASCII text that holds none of these characters holds no term."""

    def __len__(self) -> int:
        return len(self._terms)

    def split(self, text: str) -> list[str]:
        """Like `re.split` with a group: the terms are at the odd places, between the stretches of other text."""
        if not self._terms:
            return [text]
        folded, parts, done = self._fold(text), [], 0
        lines = lines_with(self._sign, folded)
        for candidate in chain.from_iterable(self._start.finditer(folded, *line) for line in lines):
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


def _one_of(characters: set[str]) -> str:
    return f"[{re.escape(''.join(sorted(characters)))}]" if characters else "(?!)"


def _inside_word(text: str, place: int) -> bool:
    return 0 < place < len(text) and all(LETTER.match(side, concurrent=False) for side in text[place - 1 : place + 1])
