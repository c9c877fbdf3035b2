"""Looking up each token's id."""

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Ids, offsets_of
from wordvec_tasks.compute.words import ids_of
from wordvec_tasks.stages.encode.corpus import SCHEMA
from wordvec_tasks.store.lists import Lists

_REMOVED = -1


def id_lookup(words: pa.Array | pa.ChunkedArray, vocabulary: pa.Table, has_unk: bool) -> Ids:
    """Each word's id. One outside the vocabulary gets UNK's or, where there is no UNK, a negative one."""
    return ids_of(words, vocabulary["word"], missing=0 if has_unk else _REMOVED)


def encode_tokens(tokens: pa.Table, vocabulary: pa.Table, has_unk: bool = True) -> pa.Table:
    """From `document`, `tokens` to `document`, `ids`, row for row."""
    chunks = []
    for batch in tokens.select(["document", "tokens"]).to_batches():
        lists = Lists.of(pa.table(batch))
        encoded = encode_lists(lists, id_lookup(lists.values, vocabulary, has_unk))
        chunks.append(pa.ListArray.from_arrays(encoded.offsets, encoded.values.take(encoded.indices)))
    return pa.table([tokens["document"], pa.chunked_array(chunks, SCHEMA.field("ids").type)], schema=SCHEMA)


def encode_lists(tokens: Lists, word_ids: Ids) -> Lists:
    """`word_ids` are from `id_lookup`, for the lists' values. The result lists its own values in ascending order."""
    occurs = np.bincount(word_ids[word_ids != _REMOVED], minlength=1) > 0
    places = np.where(word_ids == _REMOVED, _REMOVED, occurs.cumsum(dtype=np.int32)[word_ids] - 1)
    indices, offsets = places.take(tokens.indices), tokens.offsets
    if _REMOVED in word_ids:
        kept = indices != _REMOVED
        indices, offsets = indices[kept], offsets_of(kept)[offsets].astype(np.int32)
    return Lists(tokens.numbers, offsets, indices, pa.array(np.flatnonzero(occurs), pa.int32()))
