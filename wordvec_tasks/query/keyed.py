"""What gensim's `KeyedVectors` has taught people to write."""

import logging
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from wordvec_tasks.compute.arrays import Floats
from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.core.extras import import_extra
from wordvec_tasks.query.arguments import as_word, is_one, one_or_more
from wordvec_tasks.query.model import Model

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

log = logging.getLogger("wordvec")

_ONLY_IN_GENSIM = {
    *("closer_than", "cosine_similarities", "distance", "distances", "evaluate_word_analogies", "evaluate_word_pairs"),
    *("get_index", "get_mean_vector", "get_normed_vectors", "get_vecattr", "get_vector", "has_index_for"),
    *("most_similar_cosmul", "most_similar_to_given", "n_similarity", "rank", "rank_by_centrality"),
    *("save_word2vec_format", "similar_by_key", "similar_by_vector", "similar_by_word", "wmdistance"),
}


class Keyed(Model):
    """An index is an id, so that it is also a row of `vectors` and a number in `batches`."""

    def __getitem__(self, keys: str | int | Iterable[str | int]) -> Floats:
        """The vector of a word or an id, or a row for each of several."""
        rows: Floats = self.vectors[[self._row_of(key) for key in one_or_more(keys)]]
        return rows[0] if is_one(keys) else rows

    if not TYPE_CHECKING:  # A type checker would accept any name.

        def __getattr__(self, name: str) -> object:
            if name in _ONLY_IN_GENSIM:
                raise AttributeError(f"a release has no {name}; use gensim's, as in `model.to_gensim().{name}(...)`")
            return object.__getattribute__(self, name)

    def __len__(self) -> int:
        """The number of ids, and so of the rows that an embedding layer needs."""
        return len(self.words)

    def __bool__(self) -> bool:
        return True  # Also without a vocabulary, which `len` would need.

    def __iter__(self) -> Iterator[str]:
        return iter(self.word_to_id)

    @property
    def wv(self) -> "Keyed":
        """The release itself, for code that says `model.wv`."""
        return self

    @property
    def key_to_index(self) -> dict[str, int]:
        return self.word_to_id

    @property
    def index_to_key(self) -> list[str]:
        """Each id's word. A retired id has the empty string."""
        return self.words

    @property
    def vector_size(self) -> int:
        return int(self.vectors.shape[1])

    def doesnt_match(self, words: Iterable[str]) -> str:
        """The word that is furthest from the mean of them all. As in gensim, unknown words are left out."""
        if is_one(words) or not (given := one_or_more(words)):
            raise SettingsError("doesnt_match needs a list of words")
        if not (known := [str(word) for word in given if word in self]):
            raise self.not_found(as_word(given[0]))
        if unknown := [word for word in given if word not in known]:
            log.warning("These words are not in the vocabulary, and were left out: %s.", ", ".join(map(repr, unknown)))
        rows = np.array([self.unit_vector(word) for word in known])
        return min(zip((rows @ rows.sum(axis=0)).astype(np.float32).tolist(), known, strict=True))[1]

    def to_gensim(self) -> "KeyedVectors":
        """A copy without UNK and retired ids, which gensim would list. `get_vecattr` has a word's `id` and `count`."""
        ids = np.flatnonzero(self.is_word)
        keyed = import_extra("gensim.models", "gensim", "to_gensim").KeyedVectors(self.vector_size)
        keyed.index_to_key = self.spelled(ids.tolist())
        keyed.key_to_index = {word: index for index, word in enumerate(keyed.index_to_key)}
        keyed.vectors, keyed.next_index = self.vectors[ids], len(ids)
        keyed.expandos |= {"count": self.counts[ids], "id": ids}
        return keyed

    def _row_of(self, key: object) -> int:
        if isinstance(key, int | np.integer) and not isinstance(key, bool):
            self.decode([int(key)])  # It refuses an id that is out of range.
            return int(key)
        if (id := self.find(word := as_word(key))) is None:
            raise self._needs_guess(word)
        return id
