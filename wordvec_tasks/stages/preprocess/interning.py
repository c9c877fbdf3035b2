"""Splitting texts into pieces by a table of byte kinds, and numbering the distinct pieces."""

from typing import Any

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Array, Bytes, Ids, Longs
from wordvec_tasks.compute.kernel import kernel
from wordvec_tasks.stages.preprocess.rows import Rows

GAP, RUN, SINGLE = 0, 1, 2
"""A byte separates pieces, makes one with its like, or is one by itself."""

_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_CACHED_TABLE_BITS = 19
_FULL = -1
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


def intern(texts: pa.StringArray, kinds: Bytes) -> Rows:
    """The pieces of each text, numbered by first appearance. `kinds` has the kind of each of the 256 bytes."""
    if not len(texts):
        return Rows(np.zeros(1, np.int64), np.empty(0, np.int32), texts)
    _, offset_buffer, byte_buffer = texts.buffers()
    bounds = np.frombuffer(offset_buffer, np.int32, len(texts) + 1, 4 * texts.offset).astype(np.int64)
    size = int(bounds[-1] - bounds[0])
    # Padded, so that eight bytes can be loaded at once from any place.
    text = np.zeros(size + 8, np.uint8)
    text[:size] = np.frombuffer(byte_buffer, np.uint8, size, bounds[0])
    octets: Array = np.ndarray(size + 1, np.uint64, text, strides=(1,))

    starts, ends = np.empty(size + 1, np.int32), np.empty(size + 1, np.int32)
    offsets = np.zeros(len(bounds), np.int64)
    _find_pieces(text, bounds - bounds[0], kinds, starts, ends, offsets)

    count = int(offsets[-1])
    ids, spelled, word_bounds = np.empty(count, np.int32), np.empty(size, np.uint8), np.zeros(count + 1, np.int32)
    keys = np.empty((count, 2), np.uint64)
    # Most pieces repeat, so a table that fits in the cache is tried before one that is sure to hold them all.
    enough = (2 * count).bit_length()
    for bits in min(_CACHED_TABLE_BITS, enough), enough:
        distinct = _number(text, octets, starts, ends, np.zeros(1 << bits, np.int32), keys, ids, spelled, word_bounds)
        if distinct != _FULL:
            break
    buffers = word_bounds[: distinct + 1].copy(), spelled[: word_bounds[distinct]].copy()
    return Rows(offsets, ids, pa.StringArray.from_buffers(distinct, *map(pa.py_buffer, buffers)))


@kernel
def _find_pieces(text: Bytes, bounds: Longs, kinds: Bytes, starts: Ids, ends: Ids, offsets: Longs) -> None:
    """Fill in where each piece starts and ends, and how many pieces lie before each text.

    Every place is written down, and kept only by moving on: a branch would be mispredicted at each word.
    Unsigned indices spare Numba its test for negative ones.
    """
    started = ended = np.uint64(0)
    for row in range(len(bounds) - 1):
        before = np.uint8(GAP)
        for place in range(bounds[row], bounds[row + 1]):
            kind = kinds[text[np.uint64(place)]]
            edge = (kind & before) != RUN
            starts[started] = ends[ended] = place
            started += np.uint64(edge & (kind != GAP))
            ended += np.uint64(edge & (before != GAP))
            before = kind
        ends[ended] = bounds[row + 1]
        ended = started
        offsets[row + 1] = started


@kernel
def _number(
    text: Bytes, octets: Any, starts: Ids, ends: Ids, slots: Ids, keys: Array, ids: Ids, spelled: Bytes, bounds: Ids
) -> int:
    """Fill in each piece's id, spell out the distinct pieces between their `bounds`, and return their number.

    `slots` is a hash table of id + 1, a power of two in size; `_FULL` is returned if it would be over half full.
    A piece's key is its first eight bytes, then its length with its first place; the rest is compared in the text.
    """
    distinct, mask, half = 0, np.uint64(len(slots) - 1), np.uint64(32)
    for piece in range(len(ids)):
        start = np.int64(starts[piece])
        length = np.int64(ends[piece]) - start
        head = octets[np.uint64(start)] & _LOW_BYTES[np.uint64(length if length < 8 else 8)]
        code = (head + np.uint64(length)) * _SPREAD
        for step in range(8, length, 8):
            code = (code ^ (code >> half) ^ octets[start + (step if step + 8 < length else length - 8)]) * _SPREAD
        slot = (((code ^ (code >> half)) * _SPREAD) >> half) & mask
        while slots[slot]:
            known = np.uint64(slots[slot] - 1)
            if keys[known, 0] == head and keys[known, 1] >> half == np.uint64(length):
                first, equal = np.int64(np.uint32(keys[known, 1])), np.int64(8)
                while equal < length and text[np.uint64(first + equal)] == text[np.uint64(start + equal)]:
                    equal += 1
                if equal >= length:
                    break
            slot = (slot + np.uint64(1)) & mask
        if not slots[slot]:
            if 2 * distinct >= len(slots):
                return _FULL
            keys[distinct, 0] = head
            keys[distinct, 1] = np.uint64(length) << half | np.uint64(start)
            for place in range(length):
                spelled[bounds[distinct] + place] = text[start + place]
            bounds[distinct + 1] = bounds[distinct] + length
            distinct += 1
            slots[slot] = distinct
        ids[piece] = slots[slot] - 1
    return distinct
