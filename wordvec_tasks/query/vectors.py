"""Vectors for words, for words that have no id, and for texts."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from wordvec_tasks.compute.arrays import Doubles, Floats
from wordvec_tasks.core.errors import ReleaseError, UnknownWordError
from wordvec_tasks.query.space import unit
from wordvec_tasks.query.words import Words
from wordvec_tasks.stages.graph import ROTATION, SUBWORDS, VECTORS
from wordvec_tasks.store.npz import map_npz

if TYPE_CHECKING:
    from wordvec_tasks.query.embedding import Embedder
    from wordvec_tasks.query.inputs import Texts
    from wordvec_tasks.stages.vectors.guessing import Guesser


class Vectors(Words):
    @cached_property
    def vectors(self) -> Floats:
        """A row per id."""
        vectors: Floats = map_npz(self.reader.path(VECTORS))["vectors"]
        return vectors

    def vector(self, word: str, guess: bool = False) -> Floats:
        """With `guess`, a word that has no id gets a vector from its spelling: zeros if no part of it is known.

        What the rules read as several words, such as `sci-fi`, gets the mean of theirs.
        """
        if (id := self._id_or_guess(word, guess)) is not None:
            return np.array(self.vectors[id])
        if (guesser := self.guesser) is None:
            raise ReleaseError(
                f"{word!r} has no id, and release {self.id} cannot guess its vector because it has no subwords. "
                "Releases of wordvec 0.1.0 and those with vectors.subwords = 0 have none; build a new one"
            )
        ids = [(token, self.word_to_id.get(token)) for token in self.tokenize(word)]
        mean: Floats = np.mean([guesser.guess([token])[0] if id is None else self.vectors[id] for token, id in ids], 0)
        return mean

    def unit_vector(self, word: str, guess: bool = False) -> Doubles:
        """`vector` at length 1. A guess that gives zeros is an error."""
        vector = self.vector(word, guess)
        if guess and not vector.any() and word not in self:
            raise self.not_found(word, advice="Its vector cannot be guessed, since no part of its spelling is known")
        return unit(vector)

    def embed(self, texts: "Texts") -> Floats:
        """A row for each text: the mean of its words' vectors, in which frequent words count for less.

        Unknown words are guessed if the release has subwords. A text with no usable word gets zeros.
        """
        return self.embedder.embed(texts)

    @cached_property
    def embedder(self) -> "Embedder":
        """All that `embed` needs. A pickle of it holds the vectors themselves, and none of the corpus's text."""
        from wordvec_tasks.query.embedding import Embedder

        ids = {word: id for word, id in self.word_to_id.items() if id >= self.first_word}
        rules = self.manifest.settings["preprocess"]
        return Embedder(self.id, ids, self.counts, self.vectors, self.guesser, rules, self.lexicon)

    def _id_or_guess(self, word: str, guess: bool) -> int | None:
        """The word's id, or None if its vector is to be guessed."""
        if (id := self.find(word)) is None and not (guess and self.tokenize(word)):
            raise self._needs_guess(word)
        return id

    def _needs_guess(self, word: str) -> UnknownWordError:
        advice = "`guess=True` or `--guess` gives it a vector from its spelling"
        has_subwords = self.manifest.settings["vectors"].get("subwords")
        return self.not_found(word, advice=advice if has_subwords else f"In a release with subwords, {advice}")

    @cached_property
    def guesser(self) -> "Guesser | None":
        from wordvec_tasks.stages.vectors.guessing import Guesser

        if not self.reader.has(SUBWORDS):
            return None
        rotation = map_npz(self.reader.path(ROTATION))["rotation"] if self.reader.has(ROTATION) else None
        return Guesser.from_arrays(map_npz(self.reader.path(SUBWORDS)), rotation)
