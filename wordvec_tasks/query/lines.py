"""Where a token stands in the text that it came from."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from wordvec_tasks.stages.preprocess.lexicon import Lexicon
from wordvec_tasks.stages.preprocess.rules import rules_for, split_text
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings

Span = tuple[int, int]

# No rule looks further than from one of these to the next, except to join a phrase.
_CHUNK = re.compile(r"[^\s，。！？；、]{1,200}")
_TO_CHUNK_END = re.compile(r"[^\s，。！？；、]{0,200}")
_REACH = 200
_AS_SPACE = re.compile(r"[^\S ]|_")


class Passage:
    """One row of a document, without what `preprocess.remove` takes out of it."""

    def __init__(
        self, text: str, settings: PreprocessSettings, lexicon: Lexicon, given: Sequence[str] | None = None
    ) -> None:
        """`given` is for a document that came as a list of tokens. Its text is those with a space between them."""
        rules = rules_for(settings, lexicon)
        self.text = rules.prepare(text, Counter())
        # A piece of the text is too short to show whether its Chinese is segmented.
        chinese = "segmented" if rules.is_segmented(self.text) else "raw"
        self._settings, self._lexicon = settings.model_copy(update={"chinese": chinese}), lexicon
        self._folded, self._given, self._in_phrases = _folded(self.text), given or (), rules.phrases.codes

    def spans(self, token: str) -> Iterator[Span]:
        """The places of a token that the passage is known to hold."""
        for search in self._as_given, self._as_spelled, self._as_chunks:
            spans = search(token)
            if first := next(spans, None):
                yield first
                yield from spans
                return

    def around(self, span: Span, width: int) -> tuple[str, str, str]:
        """Up to `width` characters before the span, the span, and as many after it, each on one line."""
        start, end = span
        before, after = self.text[max(start - width, 0) : start], self.text[end : end + width]
        # Half of a word would read as another word.
        if start > width and not self.text[start - width - 1].isspace():
            before = re.sub(r"^[!-\u1fff]+\s", "", before)
        if self.text[end + width : end + width + 1].strip():
            after = re.sub(r"\s[!-\u1fff]+$", "", after)
        before, match, after = (re.sub(r"\s+", " ", piece) for piece in (before, self.text[start:end], after))
        return before.lstrip(), match, after.rstrip()

    def _as_given(self, token: str) -> Iterator[Span]:
        starts = accumulate((len(given) + 1 for given in self._given), initial=0)
        return ((at, at + len(token)) for given, at in zip(self._given, starts, strict=False) if given == token)

    def _as_spelled(self, token: str) -> Iterator[Span]:
        spelling, start = _folded(token), -1
        while (start := self._folded.find(spelling, start + 1)) >= 0:
            end = start + len(spelling)
            # Only the words around it show whether it is part of a phrase.
            reaches = (0, _REACH) if token in self._in_phrases else (0,)
            if all(token in self._owners(spelling, start, reach) for reach in reaches):
                yield start, end

    def _owners(self, spelling: str, start: int, reach: int) -> list[str]:
        """The tokens to which the spelling at `start` may belong, judged from `reach` characters on each side."""
        first, last = max(start - reach, 0), start + len(spelling) + reach
        first -= _chunk_length(self.text[max(first - _REACH, 0) : first][::-1])
        last += _chunk_length(self.text[last : last + _REACH])
        # Of `cats,cat`, the first time that `cat` is spelled belongs to another token.
        owners = [found for found in self._tokens(first, last) for _ in range(_folded(found).count(spelling))]
        is_sure = len(owners) == self._folded.count(spelling, first, last)
        return owners[self._folded.count(spelling, first, start) :][:1] if is_sure else owners

    def _as_chunks(self, token: str) -> Iterator[Span]:
        """For a token that the rules have respelled, as they do with `ｃａｔ`."""
        chunks = [chunk.span() for chunk in _CHUNK.finditer(self.text)]
        for length in range(token.count("_") + 1):
            spans = ((first[0], last[1]) for first, last in zip(chunks, chunks[length:], strict=False))
            if found := [span for span in spans if token in self._tokens(*span)]:
                yield from found
                return

    def _tokens(self, start: int, end: int) -> list[str]:
        return split_text(self.text[start:end], self._settings, self._lexicon)


def _chunk_length(text: str) -> int:
    return next(_TO_CHUNK_END.finditer(text)).end()


def _folded(text: str) -> str:
    """In lower case, with every character still in its place. Only `İ` would become two."""
    return _AS_SPACE.sub(" ", text.replace("İ", "i").lower())
