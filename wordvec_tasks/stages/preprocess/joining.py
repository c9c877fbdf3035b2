"""Joining the dictionary's phrases in a stream of batches, also where a phrase spans two of them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec_tasks.compute.arrays import offsets_of
from wordvec_tasks.stages.preprocess.interning import distinct
from wordvec_tasks.stages.preprocess.phrases import Matches
from wordvec_tasks.stages.preprocess.rows import Rows
from wordvec_tasks.stages.preprocess.rules import Rules
from wordvec_tasks.stages.preprocess.splitting import Batch
from wordvec_tasks.stages.preprocess.tags import TAG


def join_phrases(batches: Iterable[Batch], rules: Rules) -> Iterator[Batch]:
    """No batch may be without rows. Tokens that could begin a phrase with the next batch's are moved to its front."""
    held = None
    for batch, following in pairwise(chain(batches, [None])):
        assert batch is not None
        if held:
            batch = Batch(np.append(held.documents, batch.documents), distinct(held.rows + batch.rows), batch.tally)
        goes_on = following is not None and following.documents[0] == batch.documents[-1]
        joined, held = _join(batch, rules, goes_on)
        yield joined


def _join(batch: Batch, rules: Rules, goes_on: bool) -> tuple[Batch, Batch | None]:
    rows, size = batch.rows, len(batch.rows.ids)
    document_starts = rows.offsets[np.flatnonzero(np.diff(batch.documents)) + 1]
    opens = np.zeros(size + 1, np.bool_)
    opens[document_starts] = True
    words = pc.replace_substring_regex(rows.words, TAG.pattern, r"\1") if rules.settings.tags == "keep" else rows.words
    codes = pc.index_in(words, pa.array(list(rules.phrases.codes), pa.string())).fill_null(-1).to_numpy()
    found = rules.phrases.find(codes.take(rows.ids), opens[:size])

    settled, held = size, None
    if goes_on:
        settled = max(size - rules.phrases.longest + 1, document_starts.max(initial=0))
        found = Matches(*(column[found.starts < settled] for column in found))
        settled = max(settled, found.ends.max(initial=0))
        rest = Rows(
            np.array([0, size - settled]),
            np.arange(size - settled, dtype=np.int32),
            rows.words.take(rows.ids[settled:]),
        )
        held = Batch(batch.documents[-1:], rest, Counter())
    return Batch(batch.documents, _replace(rows, found, settled, rules), batch.tally), held


def _replace(rows: Rows, found: Matches, size: int, rules: Rules) -> Rows:
    """The first `size` tokens, each phrase as one. It lies in the row where it starts, and has its last word's tag."""
    phrases = pa.array(rules.phrases.joined, pa.string()).take(found.phrases)
    if rules.settings.tags == "keep":
        last_tokens = rows.words.take(rows.ids[found.ends - 1]).to_pylist()
        phrases = pa.array(map(rules.phrase_token, found.phrases.tolist(), last_tokens), pa.string())
    ids = rows.ids[:size].copy()
    ids[found.starts] = len(rows.words) + np.arange(len(phrases))
    stays = found.stays(size)
    offsets = offsets_of(stays)[rows.offsets.clip(max=size)]
    return distinct(Rows(offsets, ids[stays], pa.concat_arrays([rows.words, phrases])))
