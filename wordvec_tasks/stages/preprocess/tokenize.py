"""From documents to tokens."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec_tasks.compute.arrays import Array, Ids
from wordvec_tasks.compute.threads import stream
from wordvec_tasks.compute.words import add_up
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.preprocess.duplicates import fingerprint, later_copies
from wordvec_tasks.stages.preprocess.joining import join_phrases
from wordvec_tasks.stages.preprocess.lexicon import Lexicon, read_lexicon
from wordvec_tasks.stages.preprocess.rules import rules_for
from wordvec_tasks.stages.preprocess.scripts import count_characters
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings
from wordvec_tasks.stages.preprocess.sifting import Sifted, sift
from wordvec_tasks.stages.preprocess.splitting import split

TOKENS = pa.schema({"document": pa.int32(), "tokens": pa.list_(pa.dictionary(pa.int32(), pa.string()))})
WORDS = pa.schema({"word": pa.string(), "count": pa.int64()})

_GROUP_BYTES = 4_000_000
_NO_DOCUMENTS: Ids = np.empty(0, np.int32)


class TokenStatistics(TypedDict):
    documents: int
    tokens: int
    dropped: dict[str, int]
    repaired: int
    characters: dict[str, int]


def tokenize(
    documents: pa.Table, settings: PreprocessSettings = PreprocessSettings(), lexicon: Lexicon | None = None
) -> pa.Table:
    """Turn `document` and `text` into `document` and `tokens`. Rows that are left with no tokens are left out.

    Consecutive rows with the same number are one document. The numbers are kept, unless `sentences` makes new ones.
    `lexicon` takes the place of the files in `stopwords` and `dictionary`.
    """
    groups = [group.select(["document", "text"]) for group in in_groups(documents)]
    duplicates = _NO_DOCUMENTS
    if settings.deduplicate:
        fingerprints = fingerprint(groups)
        (duplicates,) = later_copies(lambda: [fingerprints])
    tables = list(Tokenization(settings, lexicon or read_lexicon(settings)).run(groups, duplicates))
    return pa.concat_tables(tables or [TOKENS.empty_table()])


class Tokenization:
    """One pass over a shard's documents, and the counts that it gathers."""

    def __init__(self, settings: PreprocessSettings, lexicon: Lexicon) -> None:
        self._rules = rules_for(settings, lexicon)
        self._tally: Counter[str] = Counter()
        self._words = [WORDS.empty_table()]
        self._read, self._filled, self._written = _Numbering(), _Numbering(), _Numbering()

    def run(self, groups: Iterable[pa.Table], duplicates: Ids, workers: int | None = None) -> Iterator[pa.Table]:
        """A table of tokens for each table of documents, leaving out the documents numbered in `duplicates`."""
        self._tally["duplicate_documents"] = len(duplicates)
        if len(duplicates):
            groups = (group.filter(~np.isin(group["document"].to_numpy(), duplicates)) for group in groups)
        groups = (group for group in groups if group.num_rows)
        batches = stream(partial(split, rules=self._rules, workers=workers), groups, workers)
        if self._rules.phrases.joined:
            batches = join_phrases(batches, self._rules)
        return map(self._finish, stream(partial(sift, rules=self._rules), batches, workers))

    def words(self) -> pa.Table:
        """The distinct tokens so far, in order of first appearance, with their counts."""
        if len(self._words) > 1:
            filled = [table for table in self._words if table.num_rows] or self._words[:1]
            self._words = [add_up(filled).cast(WORDS) if len(filled) > 1 else filled[0]]
        return self._words[0]

    def stats(self) -> TokenStatistics:
        words = self.words()
        dropped = self._tally + Counter(wordless_documents=self._read.count - self._filled.count)
        del dropped["repaired"], dropped["sentence_breaks"]
        return {
            "documents": self._written.count,
            "tokens": int(words["count"].to_numpy().sum()),
            "dropped": dict(sorted(dropped.items())),
            "repaired": self._tally["repaired"],
            "characters": count_characters(words) if self._rules.finds_words else {},
        }

    def _finish(self, batch: Sifted) -> pa.Table:
        rows = batch.rows
        filled = np.flatnonzero(np.diff(rows.offsets))
        documents = batch.documents[filled]
        self._read.number(batch.documents)
        self._filled.number(documents)
        sentences = batch.sentences[filled] + self._tally["sentence_breaks"]
        numbers = self._written.number(documents.astype(np.int64) << 32 | sentences)
        self._tally += batch.tally

        self._words.append(pa.table([rows.words, batch.counts], schema=WORDS))
        # Adding up only when the list has doubled keeps both the time and the memory linear.
        if sum(map(len, self._words)) > 2 * len(self._words[0]):
            self.words()

        offsets = np.append(rows.offsets[filled], len(rows.ids)).astype(np.int32)
        tokens = pa.ListArray.from_arrays(offsets, pa.DictionaryArray.from_arrays(rows.ids, rows.words, safe=False))
        return pa.table([numbers if self._rules.settings.sentences else documents, tokens], schema=TOKENS)


class _Numbering:
    """Numbers the runs of equal keys in a sequence that arrives in pieces."""

    def __init__(self) -> None:
        self.count = 0
        self._last: int | None = None

    def number(self, keys: Array) -> Ids:
        if not len(keys):
            return _NO_DOCUMENTS
        numbers: Ids = np.append(keys[0] != self._last, keys[1:] != keys[:-1]).cumsum(dtype=np.int32) + self.count - 1
        self.count, self._last = int(numbers[-1]) + 1, keys[-1]
        return numbers


def in_groups(documents: pa.Table) -> list[pa.Table]:
    """The table, in pieces for threads to share."""
    if missing := {"document", "text"} - set(documents.column_names):
        raise DataError(f"The table of documents lacks the column {' and '.join(map(repr, sorted(missing)))}.")
    texts = documents["text"].cast(pa.large_string()).fill_null("")
    columns = dict(zip(documents.column_names, documents.columns, strict=True))
    documents = pa.table(columns | {"document": documents["document"].cast(pa.int32()), "text": texts})
    group_of = pc.binary_length(texts).to_numpy().cumsum() // _GROUP_BYTES
    cuts = [0, *(np.flatnonzero(np.diff(group_of)) + 1).tolist(), len(documents)]
    return [documents.slice(start, end - start) for start, end in pairwise(cuts)]
