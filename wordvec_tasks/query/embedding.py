"""Vectors for texts: the smooth inverse frequency mean of Arora, Liang and Ma (2017)."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from itertools import chain, compress, count, islice, pairwise, repeat
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from wordvec_tasks.compute.arrays import Array, Floats, Longs, offsets_of
from wordvec_tasks.compute.threads import stream
from wordvec_tasks.query.inputs import Text, Texts, each_text
from wordvec_tasks.stages.preprocess.lexicon import Lexicon
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings
from wordvec_tasks.stages.preprocess.texts import Split, split_texts
from wordvec_tasks.stages.vectors.guessing import Guesser

# A word that makes up this share of the corpus counts half as much as a rare one.
_HALF_WEIGHT_SHARE = 1e-3
_CHARACTERS_AT_ONCE = 1 << 20
_CHARACTERS_PER_TOKEN = 6


@dataclass(frozen=True, eq=False, repr=False)
class Embedder:
    release: str
    """The id of the release that it comes from."""
    ids: Mapping[str, int]
    counts: Longs
    vectors: Floats
    guesser: Guesser | None
    rules: Mapping[str, object]
    """The `preprocess` settings as JSON, which a later wordvec can still read from a pickle."""
    lexicon: Lexicon

    def __repr__(self) -> str:
        return f"<Embedder of release {self.release}: {self.vectors.shape[1]} dimensions>"

    def __deepcopy__(self, memo: object) -> Self:
        return self  # It never changes.

    def embed(self, texts: Texts) -> Floats:
        """See `Release.embed`."""
        batches = _batches(each_text(texts))
        first = list(islice(batches, 2))
        if len(first) == 1:
            return self._embed(first[0], split_texts)
        from wordvec_tasks.query.bulk import split_in_bulk  # Loading Numba pays only for much text.

        return np.concatenate(list(stream(partial(self._embed, split=split_in_bulk), chain(first, batches))))

    def _embed(self, texts: list[Text], split: Callable[[list[str], PreprocessSettings, Lexicon], Split]) -> Floats:
        means = np.zeros((len(texts), self.vectors.shape[1]), np.float32)
        if strings := {row: text for row, text in enumerate(texts) if isinstance(text, str)}:
            means[list(strings)] = self._means(split(list(strings.values()), self._settings, self.lexicon))
        if lists := {row: text for row, text in enumerate(texts) if isinstance(text, list)}:
            means[list(lists)] = self._means(self._as_given(list(lists.values())))
        return means

    def _as_given(self, lists: Sequence[list[str]]) -> Split:
        """A token is never split. One without an id is spelled by the corpus's rules, so `The` finds `the`."""
        numbers: dict[str, int] = defaultdict(count().__next__)
        ids = np.fromiter(map(numbers.__getitem__, chain.from_iterable(lists)), np.int32)
        unknown, words = [word for word in numbers if word not in self.ids], list(numbers)
        respelled = split_texts(unknown, self._settings, self.lexicon)
        for word, (start, end) in zip(unknown, pairwise(respelled.offsets.tolist()), strict=True):
            if end - start < 2:
                words[numbers[word]] = respelled.words[respelled.ids[start]] if end > start else ""
        return Split(offsets_of(np.fromiter(map(len, lists), np.int64)), ids, words)

    def _means(self, split: Split) -> Floats:
        ids = np.fromiter(map(self.ids.get, split.words, repeat(-1)), np.int32, len(split.words))
        unknown = ids < 0
        weights = np.where(unknown, np.float32(0), self._weights[ids]).take(split.ids)
        sums, totals = _weighted_sums(self.vectors, np.maximum(ids, 0).take(split.ids), weights, split.offsets)
        if self.guesser and unknown.any():
            guesses = self.guesser.guess(list(compress(split.words, unknown.tolist())))
            places = np.flatnonzero(unknown.take(split.ids))
            rows = (unknown.cumsum() - 1)[split.ids[places]]
            weights = np.asarray(guesses.any(axis=1), np.float32)[rows]
            guessed, number = _weighted_sums(guesses, rows, weights, places.searchsorted(split.offsets))
            sums, totals = sums + guessed, totals + number
        sums /= np.where(totals > 0, totals, 1)[:, None]
        return sums

    @cached_property
    def _weights(self) -> Floats:
        """For each id. A vector of zeros says nothing about a text, and so has no weight."""
        weights = _HALF_WEIGHT_SHARE / (_HALF_WEIGHT_SHARE + self.counts / self.counts.sum())
        return np.asarray(weights * self.vectors.any(axis=1), np.float32)

    @cached_property
    def _settings(self) -> PreprocessSettings:
        return PreprocessSettings.recorded(self.rules)

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def _weighted_sums(table: Floats, rows: Array, weights: Floats, offsets: Longs) -> tuple[Floats, Floats]:
    """For each text: the weighted sum of its tokens' rows of the table, and the sum of their weights."""
    matrix = csr_array((weights, rows, offsets), (len(offsets) - 1, len(table)))
    return matrix @ table, matrix.sum(axis=1)


def _batches(texts: Iterable[Text]) -> Iterator[list[Text]]:
    """At least one, so that no texts give an array with no rows."""
    batch: list[Text] = []
    length = 0
    for text in texts:
        if length > _CHARACTERS_AT_ONCE:
            yield batch
            batch, length = [], 0
        batch.append(text)
        length += len(text or "") * (_CHARACTERS_PER_TOKEN if isinstance(text, list) else 1)
    yield batch
