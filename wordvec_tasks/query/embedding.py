"""Vectors for texts: the smooth inverse frequency mean of Arora, Liang and Ma (2017)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count, pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from wordvec_tasks.compute.arrays import Floats, Longs, offsets_of
from wordvec_tasks.compute.threads import spread
from wordvec_tasks.query.inputs import Text, Texts, each_text
from wordvec_tasks.stages.preprocess.lexicon import Lexicon
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings
from wordvec_tasks.stages.preprocess.texts import Split, split_texts
from wordvec_tasks.stages.vectors.guessing import Guesser

# A word that makes up this share of the corpus counts half as much as a rare one.
_HALF_WEIGHT_SHARE = 1e-3
_CHARACTERS_AT_ONCE = 1 << 24
_CHARACTERS_PER_TOKEN = 6
_TEXTS_PER_THREAD = 1024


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
        means = [self._embed(batch) for batch in _batches(each_text(texts))]
        return means[0] if len(means) == 1 else np.concatenate(means)

    def _embed(self, texts: list[Text]) -> Floats:
        means = np.zeros((len(texts), self.vectors.shape[1]), np.float32)
        if strings := {row: text for row, text in enumerate(texts) if isinstance(text, str)}:
            means[list(strings)] = self._means(self._split(list(strings.values())))
        if lists := {row: text for row, text in enumerate(texts) if isinstance(text, list)}:
            means[list(lists)] = self._means(self._as_given(list(lists.values())))
        return means

    def _split(self, texts: Sequence[str]) -> Split:
        return split_texts(texts, PreprocessSettings.recorded(self.rules), self.lexicon)

    def _as_given(self, lists: Sequence[list[str]]) -> Split:
        """A token is never split. One without an id is spelled by the corpus's rules, so `The` finds `the`."""
        numbers: dict[str, int] = defaultdict(count().__next__)
        ids = np.fromiter(map(numbers.__getitem__, chain.from_iterable(lists)), np.int32)
        unknown, words = [word for word in numbers if word not in self.ids], list(numbers)
        respelled = self._split(unknown)
        for word, (start, end) in zip(unknown, pairwise(respelled.offsets.tolist()), strict=True):
            if end - start < 2:
                words[numbers[word]] = respelled.words[respelled.ids[start]] if end > start else ""
        return Split(offsets_of(np.fromiter(map(len, lists), np.int64)), ids, words)

    def _means(self, split: Split) -> Floats:
        table, weights = self._weighted_vectors(split.words)
        matrix = csr_array((weights[split.ids], split.ids, split.offsets), (len(split.offsets) - 1, len(table)))
        means = np.empty((matrix.shape[0], table.shape[1]), np.float32)

        def average(start: int) -> None:
            rows = matrix[start : start + _TEXTS_PER_THREAD]
            totals = rows @ np.ones(len(table), np.float32)
            means[start : start + _TEXTS_PER_THREAD] = rows @ table / np.where(totals > 0, totals, 1)[:, None]

        spread(average, range(0, len(means), _TEXTS_PER_THREAD))
        return means

    def _weighted_vectors(self, words: list[str]) -> tuple[Floats, Floats]:
        """Each word's vector, and its weight. A word whose vector is all zeros has no weight."""
        ids = np.array([self.ids.get(word, -1) for word in words], np.int64)
        table, unknown = self.vectors[ids], ids < 0
        table[unknown] = self.guesser.guess(list(compress(words, unknown))) if self.guesser else 0
        shares = np.where(unknown, 0, self.counts[ids] / self.counts.sum())
        return table, (table.any(axis=1) * _HALF_WEIGHT_SHARE / (_HALF_WEIGHT_SHARE + shares)).astype(np.float32)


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
