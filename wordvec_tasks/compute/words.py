"""Columns of words."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec_tasks.compute.arrays import Ids
from wordvec_tasks.compute.numbering import number_words


def add_up(tables: Sequence[pa.Table]) -> pa.Table:
    """One `word`, `count` table from several, in order of first appearance."""
    chunks = [chunk.cast(pa.large_string()) for table in tables for chunk in table["word"].chunks]
    ids, words = number_words(pa.chunked_array(chunks, pa.large_string()).combine_chunks())
    counts = np.zeros(len(words), np.int64)
    if len(counts):
        np.add.at(counts, ids, np.concatenate([table["count"].to_numpy() for table in tables]))
    return pa.table({"word": words, "count": counts})


def ids_of(words: pa.Array | pa.ChunkedArray, known: pa.Array | pa.ChunkedArray, missing: int) -> Ids:
    """Each word's position in `known`, or `missing`."""
    ids: Ids = pc.index_in(words, value_set=known.cast(words.type)).fill_null(missing).to_numpy()
    return ids
