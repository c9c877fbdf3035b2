"""Finding the documents whose text came before."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_128

from wordvec_tasks.compute.arrays import Ids, offsets_of

FINGERPRINTS = pa.schema({"document": pa.int32(), "high": pa.uint64(), "low": pa.uint64()})

BYTES_TO_COMPARE = 96
"""The working memory that `later_copies` needs for a document."""


def fingerprint(groups: Iterable[pa.Table]) -> pa.Table:
    """128 bits for each document, whatever its cuts into rows, its kind of line end and the spaces around it."""
    documents, digests = [], bytearray()
    for document, rows in groupby(_rows(groups), itemgetter(0)):
        hasher, gap = xxh3_128(), None
        for _, text in rows:
            text = text.lstrip() if gap is None else gap + text
            if body := text.rstrip():
                hasher.update(body)
            if text:
                gap = text[len(body) :]
        documents.append(document)
        digests += hasher.digest()
    halves = np.frombuffer(digests, "<u8")
    return pa.table([np.array(documents, np.int32), halves[::2], halves[1::2]], schema=FINGERPRINTS)


def later_copies(read_shards: Callable[[], Iterable[pa.Table]], passes: int = 1) -> list[Ids]:
    """For each shard's fingerprints, the documents that repeat an earlier one of this or an earlier shard.

    Each pass reads all the shards again, and keeps in memory only its share of the fingerprints.
    """
    found = []
    for share in range(passes):
        shards = [shard.filter(shard["high"].to_numpy() % passes == share) for shard in read_shards()]
        if not shards:
            return []
        documents, high, low = (column.to_numpy() for column in pa.concat_tables(shards).columns)
        # The sort is stable, so that the first of equal fingerprints is the first copy.
        order = np.lexsort((low, high))
        high, low = high[order], low[order]
        copies = np.sort(order[1:][(high[1:] == high[:-1]) & (low[1:] == low[:-1])])
        shard_starts = offsets_of(np.array([len(shard) for shard in shards]))[1:-1]
        found.append(np.split(documents[copies], np.searchsorted(copies, shard_starts)))
    return [np.sort(np.concatenate(shares)) for shares in zip(*found, strict=True)]


def _rows(groups: Iterable[pa.Table]) -> Iterator[tuple[int, bytes]]:
    for group in groups:
        texts = pc.replace_substring(group["text"].fill_null(""), "\r", "").cast(pa.large_binary())
        yield from zip(group["document"].to_numpy().tolist(), texts.to_numpy(), strict=True)
