"""Cutting rows at sentence ends, and dropping the tokens that are not wanted."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec_tasks.compute.arrays import Ids, Longs
from wordvec_tasks.stages.preprocess.patterns import SENTENCE_BREAK
from wordvec_tasks.stages.preprocess.rows import Rows
from wordvec_tasks.stages.preprocess.rules import MAX_TOKEN_LENGTH, Rules
from wordvec_tasks.stages.preprocess.splitting import Batch, as_flags, matches


@dataclass(frozen=True)
class Sifted(Batch):
    """Finished tokens. The words are in order of first appearance, and rows may be empty."""

    sentences: Longs
    """How many sentences of this batch end before each row."""
    counts: Longs
    """How often each word occurs."""


def sift(batch: Batch, rules: Rules) -> Sifted:
    documents, rows, sentences = _cut_sentences(batch.documents, batch.rows)
    doubtful = _doubtful(rows.words, rules)
    reasons = [rules.reason_to_drop(word) for word in rows.words.take(doubtful).to_pylist()]
    wanted = np.ones(len(rows.words), np.bool_)
    wanted[doubtful] = [reason is None for reason in reasons]
    rows, counts, counts_before = rows.keep(wanted)
    tally = Counter(batch.tally)
    for reason, count in zip(reasons, counts_before[doubtful].tolist(), strict=True):
        if reason:
            tally[reason] += count
    return Sifted(documents, rows, tally, sentences, counts)


def _cut_sentences(documents: Ids, rows: Rows) -> tuple[Ids, Rows, Longs]:
    """Start a new row at each sentence break. Return the rows' documents, the rows, and the breaks up to each."""
    marker = rows.words.index(SENTENCE_BREAK).as_py()
    if marker < 0:
        return documents, rows, np.zeros(len(documents), np.int64)
    breaks = np.flatnonzero(rows.ids == marker)
    next_rows = np.searchsorted(rows.offsets, breaks, side="right")
    sentences = np.insert(np.zeros(len(documents), np.int64), next_rows, 1).cumsum()
    documents = np.insert(documents, next_rows, documents[next_rows - 1])
    return documents, replace(rows, offsets=np.insert(rows.offsets, next_rows, breaks)), sentences


def _doubtful(words: pa.StringArray, rules: Rules) -> Longs:
    """The places of the words that the rules might drop: a few, so that Python need not look at the rest."""
    if rules.settings.tags == "keep":
        return np.arange(len(words))
    doubtful = as_flags(pc.is_in(words, pa.array([SENTENCE_BREAK, *rules.stopwords], pa.string())))
    doubtful |= pc.binary_length(words).to_numpy() > MAX_TOKEN_LENGTH
    if rules.drops_punctuation:
        marked = ~as_flags(pc.utf8_is_alnum(words))
        doubtful[marked] |= ~matches(words.filter(marked), "[A-Za-z0-9]")
    return np.flatnonzero(doubtful)
