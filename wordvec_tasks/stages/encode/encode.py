"""Looking up each token's id."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Ids, offsets_of
from wordvec_tasks.compute.words import ids_of
from wordvec_tasks.stages.encode.corpus import SCHEMA

_REMOVED = -1


def id_lookup(words: pa.Array | pa.ChunkedArray, vocabulary: pa.Table, has_unk: bool) -> Ids:
    """Each word's id. One outside the vocabulary gets UNK's or, where there is no UNK, a negative one."""
    return ids_of(words, vocabulary["word"], missing=0 if has_unk else _REMOVED)


def encode_tokens(tokens: pa.Table, vocabulary: pa.Table, has_unk: bool = True) -> pa.Table:
    """From `document`, `tokens` to `document`, `ids`, row for row."""
    return encode_with(tokens, lambda words: id_lookup(words, vocabulary, has_unk))


def encode_with(tokens: pa.Table, look_up: Callable[[pa.Array], Ids]) -> pa.Table:
    """`look_up` is given the distinct tokens of each chunk, and answers like `id_lookup`."""
    lists = [_encode_lists(chunk, look_up) for chunk in tokens["tokens"].chunks]
    return pa.table([tokens["document"], pa.chunked_array(lists, SCHEMA.field("ids").type)], schema=SCHEMA)


def _encode_lists(lists: pa.ListArray, look_up: Callable[[pa.Array], Ids]) -> pa.ListArray:
    tokens = lists.flatten().dictionary_encode()
    word_ids = look_up(tokens.dictionary)
    ids = word_ids.take(tokens.indices.to_numpy())
    offsets = lists.offsets.to_numpy() - lists.offsets[0].as_py()
    if _REMOVED in word_ids:
        kept = ids != _REMOVED
        ids, offsets = ids[kept], offsets_of(kept)[offsets]
    return pa.ListArray.from_arrays(offsets.astype(np.int32), ids)
