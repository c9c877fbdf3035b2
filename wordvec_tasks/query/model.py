"""The questions that a release and an in-memory analysis both answer."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Array, Floats, Ids, Longs
from wordvec_tasks.core.errors import UnknownWordError, require_range
from wordvec_tasks.query.collocates import Collocate, strongest_contexts
from wordvec_tasks.query.space import Space
from wordvec_tasks.stages.similarity.cosine import cosine
from wordvec_tasks.store.parquet import to_numpy

if TYPE_CHECKING:
    import pandas as pd
    from scipy.sparse import csr_array

    from wordvec_tasks.evaluate.scores import AnalogyScore, PairScore

Scored = list[tuple[str, float]]


class Model(ABC):
    """Words in queries are normalised like the corpus."""

    first_word: int
    """The lowest id that is a word and not UNK."""

    @cached_property
    @abstractmethod
    def vectors(self) -> Floats:
        """A row per id."""

    @cached_property
    @abstractmethod
    def cooccurrence(self) -> "csr_array":
        """Row = centre, column = context."""

    @cached_property
    @abstractmethod
    def _vocabulary(self) -> pa.Table: ...

    @cached_property
    @abstractmethod
    def _space(self) -> Space: ...

    @abstractmethod
    def tokenize(self, text: str) -> list[str]:
        """The tokens of new text, by the corpus's own rules, stop words and dictionary."""

    def __contains__(self, word: str) -> bool:
        return self.find(word) is not None

    @cached_property
    def vocabulary(self) -> "pd.DataFrame":
        """`id`, `word` and `count`, in id order."""
        frame: pd.DataFrame = self._vocabulary.to_pandas()
        return frame

    @cached_property
    def words(self) -> list[str]:
        """Each id's word."""
        words: list[str] = self._vocabulary["word"].to_pylist()
        return words

    @cached_property
    def word_to_id(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    @cached_property
    def id_to_word(self) -> dict[int, str]:
        return dict(enumerate(self.words))

    @cached_property
    def counts(self) -> Longs:
        """Each id's count."""
        return to_numpy(self._vocabulary["count"])

    def encode(self, text: str) -> Ids:
        """The ids of new text. A token outside the vocabulary becomes UNK or, where there is no UNK, is left out."""
        ids = np.array([self.word_to_id.get(token, self.first_word - 1) for token in self.tokenize(text)], np.int32)
        return ids[ids >= 0]

    def decode(self, ids: Iterable[int]) -> list[str]:
        ids, words = list(ids), self.words
        if outside := [id for id in ids if not 0 <= id < len(words)]:
            raise UnknownWordError(f"id {outside[0]} not found: the vocabulary has ids 0 to {len(words) - 1}")
        return [words[id] for id in ids]

    def find(self, word: str) -> int | None:
        """The word's id, or None."""
        if word in self.word_to_id:
            return self.word_to_id[word]
        tokens = self.tokenize(word)
        return self.word_to_id.get(tokens[0]) if len(tokens) == 1 else None

    def id_of(self, word: str) -> int:
        """The word's id. For an unknown word, the error names close spellings."""
        if (id := self.find(word)) is not None:
            return id
        from wordvec_tasks.query.spelling import not_found

        raise not_found(word, self.tokenize(word), self.words[self.first_word :])

    def vector(self, word: str) -> Floats:
        return np.array(self.vectors[self.id_of(word)])

    def similarity(self, first: str, second: str) -> float:
        """The cosine of two words in `similarity.space`."""
        return float(np.float32(cosine(*(self._space.row(self.id_of(word)) for word in (first, second)))))

    def most_similar(self, word: str, top: int = 10) -> Scored:
        """The nearest words in `similarity.space`, and their cosines."""
        id = self.id_of(word)
        return self._nearest(self._space, self._space.row(id), top, [id])

    def analogy(self, a: str, b: str, c: str, top: int = 10) -> Scored:
        """`a` is to `b` as `c` is to what? The vectors nearest to b - a + c, without those three (3CosAdd)."""
        ids = [self.id_of(word) for word in (a, b, c)]
        first, second, third = map(self._vector_space.unit_row, ids)
        return self._nearest(self._vector_space, second - first + third, top, ids)

    def collocates(self, word: str, top: int = 10) -> list[Collocate]:
        """The contexts that most surely go with the word, by log-likelihood, and how often they were seen with it."""
        id = self.id_of(word)
        starts, columns, cells = self._matrix_arrays
        row = slice(starts[id], starts[id + 1])
        return strongest_contexts(id, (columns[row], cells[row]), self.words, self.counts, self.first_word, top)

    def evaluate(self, file: Path | str, column: str | int | None = None) -> "PairScore | AnalogyScore":
        """Score the vectors on a file of word pairs or analogies. `column` says where an ambiguous file's score is."""
        from wordvec_tasks.evaluate.benchmarks import read_benchmark
        from wordvec_tasks.evaluate.scores import evaluate

        def respell(word: str) -> str:
            return word if (id := self.find(word)) is None else self.words[id]

        known = slice(self.first_word, None)
        return evaluate(self.words[known], self.vectors[known], read_benchmark(file, column), respell)

    @cached_property
    def _matrix_arrays(self) -> tuple[Array, ...]:
        return self.cooccurrence.indptr, self.cooccurrence.indices, self.cooccurrence.data

    def _nearest(self, space: Space, query: Array, top: int, given: list[int]) -> Scored:
        require_range("top", top, 1)
        return self._scored(*space.nearest(query, top, [*given, *range(self.first_word)]))

    def _scored(self, ids: Array, scores: Array) -> Scored:
        return list(zip(map(self.words.__getitem__, ids.tolist()), scores.tolist(), strict=True))

    @cached_property
    def _vector_space(self) -> Space:
        return Space(self.vectors)
