"""Cutting the stream of documents into parts, at places that the text itself chooses."""

import zlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_128_hexdigest

from wordvec_tasks.compute.arrays import Bytes, Ids, Longs, offsets_of
from wordvec_tasks.stages.ingest.streams import END, MORE

Owner = TypeVar("Owner")

PART_BYTES = 16 << 20
SCHEMA = pa.schema(
    [("document", pa.int32()), ("source", pa.dictionary(pa.int32(), pa.string())), ("text", pa.string())]
)

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_CONTEXT_BYTES = 256
_SEARCH_BYTES = 1 << 20


@dataclass(frozen=True)
class Batch(Generic[Owner]):
    """Whole rows of marked text: a part, or one row group of the part that a very long document has to itself."""

    text: bytearray
    owners: list[Owner]
    ends: list[int]
    """Where each owner's text ends."""

    @property
    def is_unfinished(self) -> bool:
        return self.text.endswith(MORE)

    def digest(self) -> str:
        return digest_of_text(self.text)

    def table(self, names: list[str], keep_blank: bool = False) -> tuple[pa.Table, list[int], int]:
        """The rows of all documents that are not blank, their number for each owner, and the number of blank ones.

        `keep_blank` is for the rest of a long document that has begun with text.
        """
        codes = np.frombuffer(self.text, np.uint8)
        marks = _places_of(codes, MORE)
        # Rows and marks alternate in one array over the text, from which the rows are taken.
        offsets = np.zeros(2 * len(marks) + 1, np.int32)
        offsets[1::2], offsets[2::2] = marks, marks + 1
        pieces = pa.Array.from_buffers(pa.binary(), 2 * len(marks), [None, *map(pa.py_buffer, (offsets, self.text))])
        texts = pieces.take(_arrow(np.arange(0, len(pieces), 2, dtype=np.int32))).view(pa.string())

        starts = np.concatenate([[True], codes[marks[:-1]] == END[0]])
        spaces = np.frombuffer(pc.utf8_is_space(texts).cast(pa.uint8()).buffers()[1], np.bool_, len(marks))
        filled = np.logical_or.reduceat((marks > offsets[:-1:2]) & ~spaces, np.flatnonzero(starts)) | keep_blank
        kept = np.flatnonzero(filled[np.cumsum(starts) - 1])
        if len(kept) < len(marks):
            texts, marks, starts = texts.take(_arrow(kept.astype(np.int32))), marks[kept], starts[kept]

        owners = np.repeat(np.arange(len(names)), np.diff(np.searchsorted(marks, self.ends), prepend=0))
        distinct = {name: index for index, name in enumerate(dict.fromkeys(names))}
        indices = np.array([distinct[name] for name in names], np.int32)[owners]
        sources = pa.DictionaryArray.from_arrays(_arrow(indices), _strings(distinct))
        table = pa.Table.from_arrays([_arrow(np.cumsum(starts, dtype=np.int32) - 1), sources, texts], schema=SCHEMA)
        return table, np.bincount(owners[starts], minlength=len(names)).tolist(), int((~filled).sum())


def digest_of_text(text: bytearray | memoryview) -> str:
    return xxh3_128_hexdigest(text)


def cut_batches(runs: Iterable[tuple[Owner, bytes]]) -> Iterator[Batch[Owner]]:
    """Batches of up to PART_BYTES and, but for the last and those beside a very long document, at least half that."""
    text = bytearray()
    owners: list[Owner] = []
    ends: list[int] = []
    unfinished = False

    def take(cut: int) -> Batch[Owner]:
        nonlocal text, unfinished
        last = bisect_left(ends, cut)
        head, text = text, text[cut:]
        del head[cut:]
        batch = Batch(head, owners[: last + 1], [*ends[:last], cut])
        done = last + (ends[last] == cut)
        owners[:], ends[:] = owners[done:], [end - cut for end in ends[done:]]
        unfinished = batch.is_unfinished
        return batch

    for owner, run in runs:
        text += run
        if owners and owners[-1] is owner:
            ends[-1] = len(text)
        else:
            owners.append(owner)
            ends.append(len(text))
        while len(text) > PART_BYTES:
            yield take(_next_cut(text, unfinished))
    if unfinished:
        yield take(text.find(END) + 1)
    if text:
        yield take(len(text))


def _next_cut(text: bytearray, unfinished: bool) -> int:
    first_end = text.find(END, 0, PART_BYTES) + 1
    if not first_end:
        return text.rfind(MORE, 0, PART_BYTES) + 1
    if unfinished:
        return first_end
    return _chosen_end(text) or text.rfind(END, 0, PART_BYTES) + 1


def _chosen_end(text: bytearray) -> int:
    """Of the documents that end in a part's second half, the end of the one with the least hash; 0 if there is none.

    An edit shifts that half a little, but the same document most likely wins, and every later cut stays where it was.
    """
    half = PART_BYTES // 2
    ends = half + _places_of(np.frombuffer(text, np.uint8, half, half), END)
    if not len(ends):
        return 0
    words = np.ndarray(len(text) - 7, "<u8", text, strides=1)
    hashes = np.zeros(len(ends), np.uint64)
    for back in (8, 16):
        hashes = (hashes ^ (hashes >> np.uint64(32)) ^ words[ends - back]) * _MIXER + _MIXER
    tied = ends[hashes == hashes.min()].tolist()

    def context_hash(end: int) -> int:
        return zlib.crc32(text[max(0, min(end - _CONTEXT_BYTES, text.rfind(END, 0, end))) : end])

    return int(min(tied, key=context_hash)) + 1


def _places_of(codes: Bytes, mark: bytes) -> Longs:
    """Where this mark or a higher one stands. A flag for every byte at once would take fresh memory, which is slow."""
    starts = range(0, len(codes), _SEARCH_BYTES)
    return np.concatenate([at + np.flatnonzero(codes[at : at + _SEARCH_BYTES] >= mark[0]) for at in starts])


def _arrow(numbers: Ids) -> pa.Array:
    """`pa.array` would import pandas, which takes longer than reading most corpora."""
    return pa.Array.from_buffers(pa.int32(), len(numbers), [None, pa.py_buffer(numbers)])


def _strings(texts: Iterable[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = offsets_of(np.array([len(text) for text in encoded])).astype(np.int32)
    return pa.Array.from_buffers(pa.string(), len(encoded), [None, *map(pa.py_buffer, (offsets, b"".join(encoded)))])
