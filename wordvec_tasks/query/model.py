"""Questions about what words mean: neighbours, analogies and contexts."""

from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wordvec_tasks.compute.arrays import Array, Floats, Ids, offsets_of
from wordvec_tasks.core.errors import require_range
from wordvec_tasks.query.collocates import Collocate, strongest_contexts
from wordvec_tasks.query.space import Space
from wordvec_tasks.query.words import Words
from wordvec_tasks.stages.graph import COOCCURRENCE, NEIGHBORS, VECTORS
from wordvec_tasks.stages.similarity.cosine import cosine
from wordvec_tasks.stages.similarity.space import space_rows
from wordvec_tasks.store.npz import map_matrix, map_npz
from wordvec_tasks.store.parquet import read_table, to_numpy

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from wordvec_tasks.evaluate.scores import AnalogyScore, PairScore

Scored = list[tuple[str, float]]


class Model(Words):
    @cached_property
    def vectors(self) -> Floats:
        """A row per id."""
        vectors: Floats = map_npz(self.reader.path(VECTORS))["vectors"]
        return vectors

    @cached_property
    def cooccurrence(self) -> "csr_array":
        """Row = centre, column = context."""
        return map_matrix(self.reader.path(COOCCURRENCE))

    def vector(self, word: str) -> Floats:
        return np.array(self.vectors[self.id_of(word)])

    def similarity(self, first: str, second: str) -> float:
        """The cosine of two words in `similarity.space`."""
        return float(np.float32(cosine(*(self._space.row(self.id_of(word)) for word in (first, second)))))

    def most_similar(self, word: str, top: int = 10) -> Scored:
        """The nearest words in `similarity.space`. Up to `similarity.top` are looked up, and more are computed."""
        id = self.id_of(word)
        if NEIGHBORS in self.manifest.files and 0 < top <= self.manifest.settings["similarity"]["top"]:
            return self._scored(*self.stored_neighbors(id, top))
        return self._nearest(self._space, self._space.row(id), top, [id])

    def stored_neighbors(self, id: int, top: int) -> tuple[Ids, Floats]:
        """The ids and cosines of up to `top` neighbours in the index."""
        starts, ids, scores = self._index
        found = slice(starts[id], min(starts[id] + top, starts[id + 1]))
        return ids[found], scores[found]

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
        return strongest_contexts(id, columns[row], cells[row], self, top)

    def evaluate(self, file: Path | str, column: str | int | None = None) -> "PairScore | AnalogyScore":
        """Score the vectors on a file of word pairs or analogies. `column` says where an ambiguous file's score is."""
        from wordvec_tasks.evaluate.benchmarks import read_benchmark
        from wordvec_tasks.evaluate.scores import evaluate

        def respell(word: str) -> str:
            return word if (id := self.find(word)) is None else self.words[id]

        known = np.flatnonzero(self.is_word)
        return evaluate(self.spelled(known.tolist()), self.vectors[known], read_benchmark(file, column), respell)

    def _nearest(self, space: Space, query: Array, top: int, given: list[int]) -> Scored:
        require_range("top", top, 1)
        return self._scored(*space.nearest(query, top, [*given, *np.flatnonzero(~self.is_word).tolist()]))

    def _scored(self, ids: Array, scores: Array) -> Scored:
        return list(zip(self.spelled(ids.tolist()), scores.tolist(), strict=True))

    @cached_property
    def _matrix_arrays(self) -> tuple[Array, ...]:
        # Importing SciPy would take longer than the query.
        return tuple(itemgetter("indptr", "indices", "data")(map_npz(self.reader.path(COOCCURRENCE))))

    @cached_property
    def _index(self) -> tuple[list[int], Ids, Floats]:
        table = read_table(self.reader.path(NEIGHBORS), ["id", "neighbor_id", "score"])
        ids, neighbors, scores = map(to_numpy, table.columns)
        return offsets_of(np.bincount(ids, minlength=len(self.words))).tolist(), neighbors, scores

    @cached_property
    def _vector_space(self) -> Space:
        return Space(self.vectors)

    @cached_property
    def _space(self) -> Space:
        if (space := self.manifest.settings["similarity"]["space"]) == "vectors":
            return self._vector_space
        return Space(space_rows(space, self.reader.path(COOCCURRENCE), self.settings.vectors.smoothing))
