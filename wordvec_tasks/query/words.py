"""A release's words and their ids, and new text read by the release's own rules."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Flags, Ids, Longs
from wordvec_tasks.core.errors import DataError, UnknownWordError
from wordvec_tasks.core.statistics import has_unk
from wordvec_tasks.query.arguments import as_word
from wordvec_tasks.query.spelling import Deferred, explain_unknown
from wordvec_tasks.release.manifest import Manifest
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.stages.graph import LEXICON, VOCABULARY
from wordvec_tasks.store.parquet import read_table, to_numpy

if TYPE_CHECKING:
    import pandas as pd

    from wordvec_tasks.settings.settings import Settings
    from wordvec_tasks.stages.preprocess.lexicon import Lexicon


class Words:
    """Words in queries are normalised like the corpus. Each file is read when it is first needed."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.find(word) is not None

    @property
    def manifest(self) -> Manifest:
        return self.reader.manifest

    @property
    def id(self) -> str:
        return self.manifest.id

    @property
    def settings(self) -> "Settings":
        return self.reader.settings

    @cached_property
    def vocabulary(self) -> "pd.DataFrame":
        """`id`, `word` and `count`, in id order."""
        frame: pd.DataFrame = self._table.to_pandas()
        return frame

    @cached_property
    def words(self) -> list[str]:
        """Each id's word."""
        words: list[str] = self._table["word"].to_pylist()
        return words

    @cached_property
    def counts(self) -> Longs:
        """Each id's count."""
        return to_numpy(self._table["count"])

    @cached_property
    def is_word(self) -> Flags:
        """For each id, whether it stands for one word. UNK does not, and neither does an id that is retired."""
        is_word = np.fromiter(map(bool, self.words), np.bool_, len(self.words))
        is_word[: self.first_word] = False
        return is_word

    @cached_property
    def occurs(self) -> Flags:
        """For each id, whether it is a word of this corpus. A word may keep its id after it has left the corpus."""
        return self.is_word & (self.counts > 0)

    @property
    def first_word(self) -> int:
        """The lowest id that is not UNK."""
        self.reader.require(VOCABULARY)
        return int(has_unk(self.manifest.statistics["vocabulary"]))

    @cached_property
    def word_to_id(self) -> dict[str, int]:
        ids = dict(zip(self.words, range(len(self.words)), strict=True))
        ids.pop("", None)
        return ids

    @cached_property
    def id_to_word(self) -> dict[int, str]:
        return dict(enumerate(self.words))

    @cached_property
    def lexicon(self) -> "Lexicon":
        """The stop words and the dictionary."""
        from wordvec_tasks.stages.preprocess.lexicon import NO_LEXICON, load_lexicon

        return load_lexicon(self.reader.path(LEXICON)) if LEXICON in self.manifest.files else NO_LEXICON

    def tokenize(self, text: str) -> list[str]:
        """The tokens of new text, by the corpus's own rules, stop words and dictionary."""
        from wordvec_tasks.stages.preprocess.rules import split_text

        if not isinstance(text, str):
            raise DataError(f"The text must be one string, not {type(text).__name__}.")
        return split_text(text, self.settings.preprocess, self.lexicon)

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
        if (id := self.word_to_id.get(as_word(word))) is not None:
            return id
        tokens = self.tokenize(word)
        return self.word_to_id.get(tokens[0]) if len(tokens) == 1 else None

    def id_of(self, word: str) -> int:
        """The word's id. For an unknown word, the error names close spellings."""
        if (id := self.find(word)) is not None:
            return id
        raise self.not_found(word)

    def token_of(self, word: str) -> str:
        """The word as the corpus's rules spell it, whether it has an id or not."""
        tokens = [word] if as_word(word) in self.word_to_id else self.tokenize(word)
        if len(tokens) != 1:
            raise self.not_found(word)
        return tokens[0]

    def not_found(self, word: str, place: str = "the vocabulary", advice: str = "") -> UnknownWordError:
        """`advice` is given only if the rules leave something of `word`."""
        word = as_word(word)

        def message() -> str:
            known = self.spelled(np.flatnonzero(self.is_word).tolist())
            return explain_unknown(word, self.tokenize(word), known, place, advice)

        return UnknownWordError(Deferred(message))

    def spelled(self, ids: Iterable[int]) -> list[str]:
        """Like `decode`, for ids that are known to be in range."""
        return list(map(self.words.__getitem__, ids))

    @cached_property
    def _table(self) -> pa.Table:
        return read_table(self.reader.path(VOCABULARY))
