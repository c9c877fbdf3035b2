"""Lines of the corpus around a word."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Array
from wordvec_tasks.query.arguments import require_whole
from wordvec_tasks.query.lines import Passage
from wordvec_tasks.query.words import Words
from wordvec_tasks.stages.graph import DOCUMENTS, TOKENS
from wordvec_tasks.stages.preprocess.texts import split_texts
from wordvec_tasks.store.parquet import read_groups, to_numpy

_CHARACTERS_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Context:
    source: str
    before: str
    match: str
    """The word, as the text spells it."""
    after: str

    @property
    def line(self) -> str:
        return self.before + self.match + self.after


def word_contexts(release: Words, word: str, top: int, width: int, near: str | None) -> list[Context]:
    """See `Release.contexts`."""
    token, other = release.token_of(word), None if near is None else release.token_of(near)
    found = find_contexts(release, [token], top, width, other)[token]
    if not found:
        for asked, spelled in [(word, token), *([(near, other)] if near and other else [])]:
            if asked not in release and not (other and find_contexts(release, [spelled], 1)[spelled]):
                raise release.not_found(asked, "the corpus")
    return found


def example_lines(release: Words, tokens: Sequence[str], width: int = 40) -> dict[str, str]:
    """A line around the first use of each token that the corpus holds."""
    return {token: found[0].line for token, found in find_contexts(release, tokens, 1, width).items() if found}


def find_contexts(
    release: Words, tokens: Sequence[str], top: int, width: int = 40, near: str | None = None
) -> dict[str, list[Context]]:
    """The first `top` different lines of each token, from one pass that ends as soon as it can."""
    require_whole("top", top, 1)
    require_whole("width", width, 1)
    settings, lexicon = release.settings.preprocess, release.lexicon
    found: dict[str, dict[str, Context]] = {token: {} for token in tokens}
    wanted = set(found)
    for source, text, given, held in _rows(release, wanted, near):
        if not (asked := wanted & held) or (near is not None and near not in held):
            continue
        passage = Passage(text, settings, lexicon, given)
        others = [] if near is None else list(passage.spans(near))
        for token in asked:
            for start, end in passage.spans(token):
                shown = (at != start and start - width <= at and stop <= end + width for at, stop in others)
                if near is None or any(shown):
                    context = Context(source, *passage.around((start, end), width))
                    found[token].setdefault(context.line, context)
                if len(found[token]) == top:
                    wanted.remove(token)
                    break
    return {token: list(lines.values()) for token, lines in found.items()}


def _rows(release: Words, wanted: set[str], near: str | None) -> Iterator[tuple[str, str, list[str] | None, set[str]]]:
    """The source, text, given tokens and distinct tokens of the rows that may hold a word that is still `wanted`."""
    reader, settings = release.reader, release.settings.preprocess
    for documents, tokens in zip(reader.require(DOCUMENTS), reader.require(TOKENS), strict=True):
        if not wanted:
            return
        uses = _Uses(reader.path(tokens), wanted, near)
        for group in read_groups(reader.path(documents)) if len(uses.documents(wanted)) else ():
            numbers, done = to_numpy(group["document"]), 0
            while len(holders := uses.documents(wanted)):
                # Sentences are numbered on their own, so their numbers do not tell which rows to read.
                rows = done + np.flatnonzero(np.isin(numbers[done:], holders) | settings.sentences)
                if not (texts := _next_texts(group, rows)):
                    break
                offsets, ids, words = split_texts(texts, settings, release.lexicon)
                for at, (row, text) in enumerate(zip(rows.tolist(), texts, strict=False)):
                    given = group["tokens"][row].as_py() if "tokens" in group.column_names else None
                    held = {*map(words.__getitem__, ids[offsets[at] : offsets[at + 1]].tolist()), *(given or ())}
                    yield group["source"][row].as_py(), text, given, held
                    done = row + 1


def _next_texts(group: pa.Table, rows: Array) -> list[str]:
    texts, length, column = [], 0, group["text"]
    for row in rows.tolist():
        texts.append(column[row].as_py())
        if (length := length + len(texts[-1])) > _CHARACTERS_AT_ONCE:
            break
    return texts


class _Uses:
    """Which documents of one part hold which of the words."""

    def __init__(self, part: Path, words: Collection[str], near: str | None) -> None:
        self._words = list({*words} if near is None else {*words, near})
        self._documents, self._places = _uses_in(part, self._words)
        if near is not None:
            self._keep(np.isin(self._documents, self._documents[self._places == self._words.index(near)]))

    def documents(self, wanted: Collection[str]) -> Array:
        """Those that hold one of these words. A word that is left out once is forgotten."""
        self._keep(np.fromiter(map(wanted.__contains__, self._words), np.bool_)[self._places])
        return self._documents

    def _keep(self, kept: Array) -> None:
        self._documents, self._places = self._documents[kept], self._places[kept]


def _uses_in(part: Path, words: Sequence[str]) -> tuple[Array, Array]:
    """For each use of one of the words: its document, and the word's place among `words`."""
    place_of = {word: place for place, word in enumerate(words)}
    uses = [np.empty((2, 0), np.int32)]
    for group in read_groups(part):
        rows = group["tokens"].combine_chunks()
        places = np.fromiter(map(place_of.get, rows.values.dictionary.to_pylist(), repeat(-1)), np.int32)
        places = places.take(to_numpy(pa.chunked_array([rows.values.indices])))
        hits = np.flatnonzero(places >= 0)
        holders = np.searchsorted(np.from_dlpack(rows.offsets), hits, side="right") - 1
        uses.append(np.stack([to_numpy(group["document"])[holders], places[hits]]))
    documents, places = np.hstack(uses)
    return documents, places
