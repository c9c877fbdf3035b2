"""The stages on text in memory, with no workspace and no Prefect."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from os import PathLike
from typing import Any

import pyarrow as pa
from scipy.sparse import csr_array

from wordvec_tasks.compute.arrays import Floats, Ids
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.query.model import Model
from wordvec_tasks.query.space import Space
from wordvec_tasks.settings.load import preset_values, settings_from
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.stages.cooccurrence.count import count_cooccurrences
from wordvec_tasks.stages.cooccurrence.settings import CooccurrenceSettings
from wordvec_tasks.stages.encode.corpus import Corpus
from wordvec_tasks.stages.encode.encode import encode_tokens
from wordvec_tasks.stages.ingest.documents import documents_table
from wordvec_tasks.stages.preprocess.lexicon import read_lexicon
from wordvec_tasks.stages.preprocess.rules import split_text
from wordvec_tasks.stages.preprocess.scripts import check_segmentable, count_characters
from wordvec_tasks.stages.preprocess.tokenize import tokenize
from wordvec_tasks.stages.vectors.embed import word_vectors
from wordvec_tasks.stages.vectors.ppmi import ppmi
from wordvec_tasks.stages.vocabulary.build import build_vocabulary, count_words


def analyze(
    text: str | Iterable[str] | pa.Table, preset: str | None = None, overrides: Mapping[str, Any] | None = None
) -> "Analysis":
    """Ids, word maps, matrix and vectors for one string, a string per document, or a table from `read_documents`.

    `overrides` are settings such as `{"cooccurrence.window": 2}`.
    """
    if isinstance(text, PathLike):
        raise DataError("analyze takes text; for a file, pass it read_documents(path)")
    documents = text if isinstance(text, pa.Table) else documents_table(text)
    return Analysis(documents, settings_from(preset_values(preset), overrides or {}))


class Analysis(Model):
    """Answers the same queries as a release. The matrix and the vectors are computed when they are first used."""

    def __init__(self, documents: pa.Table, settings: Settings) -> None:
        self.settings = settings
        self.first_word = int(bool(settings.vocabulary.unk))
        self._lexicon = read_lexicon(settings.preprocess)
        self._tokens = tokenize(documents, settings.preprocess, self._lexicon)
        self._word_counts = count_words(self._tokens)
        check_segmentable([{"characters": count_characters(self._word_counts)}], settings.preprocess)
        self.corpus = Corpus.from_tables([encode_tokens(self._tokens, self._vocabulary, bool(self.first_word))])

    def __repr__(self) -> str:
        return f"<Analysis: {len(self.ids):,} tokens, {len(self.words):,} ids>"

    @property
    def ids(self) -> Ids:
        """The whole text as ids."""
        return self.corpus.ids

    @cached_property
    def cooccurrence(self) -> csr_array:
        return self._count(self.settings.cooccurrence)

    @cached_property
    def vectors(self) -> Floats:
        settings = self.settings.vectors
        return word_vectors(
            self._count(settings.counting(self.settings.cooccurrence)), settings, seed=self.settings.seed
        )

    def tokenize(self, text: str) -> list[str]:
        return split_text(text, self.settings.preprocess, self._lexicon)

    def _count(self, settings: CooccurrenceSettings) -> csr_array:
        return count_cooccurrences(self.corpus, len(self.words), settings, has_unk=bool(self.first_word))

    @cached_property
    def _vocabulary(self) -> pa.Table:
        return build_vocabulary(self._word_counts, self.settings.vocabulary)

    @cached_property
    def _space(self) -> Space:
        if self.settings.similarity.space == "vectors":
            return self._vector_space
        counts = self.cooccurrence
        return Space(
            counts if self.settings.similarity.space == "counts" else ppmi(counts, self.settings.vectors.smoothing)
        )
