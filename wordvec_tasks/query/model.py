"""Questions about what words mean: neighbours, analogies and contexts."""

from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np

from wordvec_tasks.compute.arrays import Array, Doubles, Flags, Floats, Ids
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.query.arguments import require_whole
from wordvec_tasks.query.collocates import Collocate, strongest_contexts
from wordvec_tasks.query.space import Space
from wordvec_tasks.query.terms import Key, Terms, weighted_terms
from wordvec_tasks.query.vectors import Vectors
from wordvec_tasks.stages.graph import COOCCURRENCE, NEIGHBORS
from wordvec_tasks.stages.similarity.cosine import cosine
from wordvec_tasks.stages.similarity.space import space_rows
from wordvec_tasks.store.npz import map_matrix, map_npz
from wordvec_tasks.store.parquet import read_table, to_numpy

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from wordvec_tasks.evaluate.scores import AnalogyScore, PairScore

Scored = list[tuple[str, float]]


class NeighborIndex(NamedTuple):
    """The columns of the stored index, by id and then by rank. Ranks start at 1."""

    ids: Ids
    ranks: Ids
    neighbors: Ids
    scores: Floats


class Model(Vectors):
    @cached_property
    def cooccurrence(self) -> "csr_array":
        """Row = centre, column = context."""
        return map_matrix(self.reader.path(COOCCURRENCE))

    def similarity(self, first: str, second: str, *, guess: bool = False) -> float:
        """The cosine of two words in `similarity.space`. A guessed word is always compared by its vector."""
        ids = [id for word in (first, second) if (id := self._id_or_guess(word, guess)) is not None]
        rows = map(self._space.row, ids) if len(ids) == 2 else map(self._direction, (first, second))
        return float(np.float32(cosine(*rows)))

    @overload
    def most_similar(self, positive: Terms = ..., negative: Terms = ..., *, topn: None, **options: Any) -> Floats: ...
    @overload
    def most_similar(
        self, positive: Terms = ..., negative: Terms | int = ..., topn: int = ..., **options: Any
    ) -> Scored: ...
    def most_similar(  # type: ignore[misc]
        self,
        positive: Terms = None,
        negative: Terms | int = None,
        topn: int | None = 10,
        *,
        top: int | None = None,
        word: str | None = None,
        guess: bool = False,
        restrict_vocab: int | None = None,
    ) -> Scored | Floats:
        """The words nearest to one word in `similarity.space`, or else to a sum of words and vectors, as in gensim.

        `most_similar(word, top)` is the short form. `restrict_vocab=n` lists only the first `n` ids.
        `topn=None` gives an array with the cosine of every id.
        """
        if isinstance(negative, int | np.integer):
            top, negative = int(negative), None
        top, first_ids = topn if top is None else top, restrict_vocab or None
        for name, number in ("topn", top), ("restrict_vocab", first_ids):
            if number is not None:
                require_whole(name, number, 1)
        terms = weighted_terms(positive if word is None else word, negative)
        ids = [self._id_or_guess(key, guess) for key, _ in terms if isinstance(key, str)]
        given = [id for id in ids if id is not None]
        if given and len(terms) == 1 and terms[0][1] > 0:
            if top and not first_ids and NEIGHBORS in self.manifest.files and top <= self._stored_top:
                return self._scored(*self.stored_neighbors(given[0], top))
            space, query = self._space, self._space.row(given[0])
        else:
            space, query = self._vector_space, np.sum([weight * self._direction(key) for key, weight in terms], axis=0)
        return space.cosines(query)[:first_ids] if top is None else self._nearest(space, query, top, given, first_ids)

    @cached_property
    def neighbor_index(self) -> NeighborIndex:
        table = read_table(self.reader.path(NEIGHBORS), ["id", "rank", "neighbor_id", "score"])
        return NeighborIndex(*map(to_numpy, table.columns))

    def stored_neighbors(self, id: int, top: int) -> tuple[Ids, Floats]:
        """The ids and cosines of up to `top` neighbours in the index."""
        index = self.neighbor_index
        # With a wider type, NumPy would convert the whole column for each search.
        start, end = index.ids.searchsorted(np.array([id, id + 1], index.ids.dtype))
        return index.neighbors[start:end][:top], index.scores[start:end][:top]

    def analogy(self, a: str, b: str, c: str, top: int = 10) -> Scored:
        """`a` is to `b` as `c` is to what? The vectors nearest to b - a + c, without those three (3CosAdd)."""
        require_whole("top", top, 1)
        ids = [self.id_of(word) for word in (a, b, c)]
        first, second, third = map(self.unit_vector, (a, b, c))
        return self._nearest(self._vector_space, second - first + third, top, ids)

    def collocates(self, word: str, top: int = 10) -> list[Collocate]:
        """The words that occur near the word more often than chance, by log-likelihood, and how often they do."""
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

    @cached_property
    def is_listed(self) -> Flags:
        """For each id, whether it may be listed as a neighbour: it is a word, and reaches `similarity.min_count`."""
        if NEIGHBORS in self.manifest.files:
            return self.is_word & (self.counts >= self.manifest.statistics.get("least_listed_count", 0))
        from wordvec_tasks.stages.similarity.listing import listable_ids

        return listable_ids(self.counts, self.words, self.settings.similarity, bool(self.first_word))

    def _direction(self, key: Key) -> Doubles:
        """A word's vector at length 1, guessed if need be. A vector that is given keeps its length, as in gensim."""
        if isinstance(key, str):
            return self.unit_vector(key, guess=True)
        if key.shape != self.vectors.shape[1:]:
            raise DataError(f"a vector must have the shape {self.vectors.shape[1:]}, not {key.shape}")
        if not key.any():
            raise DataError("a vector of zeros is near no word; `embed` gives one for a text with no usable word")
        return key

    def _nearest(self, space: Space, query: Array, top: int, given: list[int], first_ids: int | None = None) -> Scored:
        listable = self.is_listed.copy()
        listable[given] = False
        if first_ids:
            listable[first_ids:] = False
        return self._scored(*space.nearest(query, top, listable))

    @property
    def _stored_top(self) -> int:
        return int(self.manifest.settings["similarity"]["top"])

    def _scored(self, ids: Array, scores: Array) -> Scored:
        return list(zip(self.spelled(ids.tolist()), scores.tolist(), strict=True))

    @cached_property
    def _matrix_arrays(self) -> tuple[Array, ...]:
        # Importing SciPy would take longer than the query.
        return tuple(itemgetter("indptr", "indices", "data")(map_npz(self.reader.path(COOCCURRENCE))))

    @cached_property
    def _vector_space(self) -> Space:
        return Space(self.vectors)

    @cached_property
    def _space(self) -> Space:
        if (space := self.manifest.settings["similarity"]["space"]) == "vectors":
            return self._vector_space
        return Space(space_rows(space, self.reader.path(COOCCURRENCE), self.settings.vectors.smoothing))
