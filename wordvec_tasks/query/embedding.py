"""Vectors for texts: the smooth inverse frequency mean of Arora, Liang and Ma (2017)."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from itertools import chain, compress, count, pairwise, repeat
from typing import Self

import numpy as np

from wordvec_tasks.compute.arrays import Array, Floats, Longs, offsets_of
from wordvec_tasks.compute.row_sums import row_sums
from wordvec_tasks.compute.threads import spread, usable_cores
from wordvec_tasks.query.inputs import Text, Texts, each_text
from wordvec_tasks.stages.preprocess.lexicon import Lexicon
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings
from wordvec_tasks.stages.preprocess.texts import Split, split_texts
from wordvec_tasks.stages.vectors.guessing import Guesser

# A word that makes up this share of the corpus counts half as much as a rare one.
_HALF_WEIGHT_SHARE = 1e-3
_FEW_CHARACTERS = 1 << 20
_CHARACTERS_PER_CORE = 1 << 22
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
        cores = usable_cores()
        found: list[Floats] = []
        for batch, ends in _batches(each_text(texts), cores * _CHARACTERS_PER_CORE):
            # Loading Numba pays only for much text.
            if not found and ends[-1] <= _FEW_CHARACTERS:
                return self._embed(batch, in_bulk=False)
            shares = min(cores, 1 + 2 * ends[-1] // _FEW_CHARACTERS)
            cuts = [bisect_left(ends, ends[-1] * share / shares) for share in range(shares)]
            pieces = (batch[start:stop] for start, stop in pairwise([*cuts, None]))
            found += spread(partial(self._embed, in_bulk=True), pieces, cores)
        return np.concatenate(found)

    def _embed(self, texts: list[Text], in_bulk: bool) -> Floats:
        split: Callable[[list[str], PreprocessSettings, Lexicon], Split] = split_texts
        if in_bulk:
            from wordvec_tasks.query.bulk import split_in_bulk

            split = split_in_bulk
        means = np.zeros((len(texts), self.vectors.shape[1]), np.float32)
        if strings := {row: text for row, text in enumerate(texts) if isinstance(text, str)}:
            means[list(strings)] = self._means(split(list(strings.values()), self._settings, self.lexicon), in_bulk)
        if lists := {row: text for row, text in enumerate(texts) if isinstance(text, list)}:
            means[list(lists)] = self._means(self._as_given(list(lists.values())), in_bulk)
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

    def _means(self, split: Split, in_bulk: bool) -> Floats:
        ids = np.fromiter(map(self.ids.get, split.words, repeat(-1)), np.int32, len(split.words))
        unknown = ids < 0
        weights = np.where(unknown, np.float32(0), self._weights[ids]).take(split.ids)
        rows = np.maximum(ids, 0).take(split.ids)
        sums, totals = _weighted_sums(self.vectors, rows, weights, split.offsets, in_bulk)
        if self.guesser and unknown.any():
            guesses = self.guesser.guess(list(compress(split.words, unknown.tolist())), in_bulk)
            places = np.flatnonzero(unknown.take(split.ids))
            rows = (unknown.cumsum() - 1)[split.ids[places]]
            weights = np.asarray(guesses.any(axis=1), np.float32)[rows]
            guessed, number = _weighted_sums(guesses, rows, weights, places.searchsorted(split.offsets), in_bulk)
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


def _weighted_sums(table: Floats, rows: Array, weights: Floats, offsets: Longs, in_bulk: bool) -> tuple[Floats, Floats]:
    """For each text: the weighted sum of its tokens' rows of the table, and the sum of their weights."""
    totals, filled = np.zeros(len(offsets) - 1, np.float32), np.flatnonzero(np.diff(offsets))
    totals[filled] = np.add.reduceat(weights, offsets[filled])
    return row_sums(table, rows, weights, offsets, in_bulk), totals


def _batches(texts: Iterable[Text], characters: int) -> Iterator[tuple[list[Text], list[int]]]:
    """At least one, so that no texts give an array with no rows. With each: 0, and its length up to each text's end."""
    batch: list[Text] = []
    ends = [0]
    for text in texts:
        if ends[-1] > characters:
            yield batch, ends
            batch, ends = [], [0]
        batch.append(text)
        ends.append(ends[-1] + len(text or "") * (_CHARACTERS_PER_TOKEN if isinstance(text, list) else 1))
    yield batch, ends
