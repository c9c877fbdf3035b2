"""A hash table that numbers pieces of text by their first appearance.

A slot is two numbers: a piece's first eight bytes; then its id, three more bytes and its length plus one. For a longer
piece the three bytes are a hash of the rest, and the rest itself is compared too. Unsigned indices spare Numba its
test for negative ones.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Array, Bytes, Ids, Longs
from wordvec_tasks.compute.kernel import inlined, kernel, trailing_zeros
from wordvec_tasks.compute.simd import prefetch

WINDOW = 4096
"""The most pieces that are numbered at once."""

_PADDING = WINDOW + 16
_WORDS_AT_ONCE = 256
_KEY_BYTES = 11
_FIRST_TABLE_BITS = 19

_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_ONE, _HALF, _LOW_HALF = np.uint64(1), np.uint64(32), np.uint64(0xFFFFFFFF)
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_REST_BYTES = _LOW_BYTES[np.arange(-8, _KEY_BYTES - 7).clip(0)]


def number_words(words: pa.Array) -> tuple[Ids, pa.Array]:
    """Each word's id, and the distinct words. This is Arrow's `dictionary_encode`, but faster. None may be null."""
    text, bounds = bytes_of(words)
    ids, spelled, ends = np.empty(len(words), np.int32), np.empty_like(text), np.zeros(len(bounds), np.int64)
    distinct = _number_words(octets_of(text), bounds, new_table(len(words)), ids, octets_of(spelled), ends)
    return ids, words_of(spelled, ends[: distinct + 1]).cast(words.type)


def bytes_of(texts: pa.Array) -> tuple[Bytes, Longs]:
    """The texts end to end, and their bounds. Zeros follow them, so that a kernel may read a window past the end."""
    if not len(texts):
        return np.zeros(_PADDING, np.uint8), np.zeros(1, np.int64)
    texts = texts.cast(pa.large_string())
    _, offset_buffer, byte_buffer = texts.buffers()
    bounds = np.frombuffer(offset_buffer, np.int64, len(texts) + 1, 8 * texts.offset)
    text = np.frombuffer(byte_buffer, np.uint8, bounds[-1] - bounds[0], bounds[0])
    return np.concatenate([text, np.zeros(_PADDING, np.uint8)]), bounds - bounds[0]


def words_of(text: Bytes, bounds: Longs) -> pa.Array:
    """The reverse of `bytes_of`. It copies, so that the unused ends of the arrays can be freed."""
    buffers = bounds.copy(), text[: bounds[-1]].copy()
    return pa.LargeStringArray.from_buffers(len(bounds) - 1, *map(pa.py_buffer, buffers))


def octets_of(text: Bytes) -> Array:
    """The eight bytes from each place on, as one number."""
    return np.ndarray(len(text) - 7, np.uint64, text, strides=(1,))


def new_table(expected: int) -> Array:
    """It is made here because NumPy asks the system for huge pages, and Numba does not."""
    return np.zeros(2 << min((expected + 2 * WINDOW).bit_length(), _FIRST_TABLE_BITS), np.uint64)


@kernel
def _number_words(octets: Any, bounds: Longs, table: Array, ids: Ids, spelled: Any, ends: Longs) -> int:
    distinct = np.int64(0)
    for first in range(0, len(ids), _WORDS_AT_ONCE):
        window = bounds[first : first + _WORDS_AT_ONCE + 1]
        table, distinct = number_pieces(octets, window[:-1], window[1:], table, distinct, ids[first:], spelled, ends)
    return int(distinct)


@kernel
def number_pieces(
    octets: Any, starts: Longs, stops: Longs, table: Array, distinct: Any, ids: Ids, spelled: Any, ends: Longs
) -> tuple[Array, Any]:
    """Fill in the `ids` of the pieces from `starts` to `stops`. Return the table, which may grow, and its size in ids.

    New pieces are added to `spelled`, where id `i` lies from `ends[i]` to `ends[i + 1]`.
    """
    bits = trailing_zeros(len(table)) - 1
    if 4 * (distinct + len(starts)) > 3 << bits:
        bits += 1
        table = _rehashed(table, bits)
    keys = np.empty((len(starts), 3), np.uint64)
    _hash(octets, starts, stops, table, bits, keys)
    return table, _number(octets, starts, stops, keys, table, distinct, ids, spelled, ends)


@kernel
def _hash(octets: Any, starts: Longs, stops: Longs, table: Array, bits: int, keys: Array) -> None:
    """Each piece's key, as two numbers, and its slot. The slot is fetched from memory while the others are hashed."""
    for piece in range(len(starts)):
        start, length = starts[piece], stops[piece] - starts[piece]
        head = octets[np.uint64(start)] & _LOW_BYTES[np.uint64(min(length, 8))]
        rest = octets[np.uint64(start + 8)] & _REST_BYTES[np.uint64(min(length, _KEY_BYTES))]
        if length > _KEY_BYTES:
            for step in range(8, length, 8):
                rest = (rest ^ rest >> _HALF ^ octets[np.uint64(start + min(step, length - 8))]) * _SPREAD
            rest >>= np.uint64(40)
        tail = rest << np.uint64(8) | np.uint64(min(length + 1, 255))
        slot = _slot(head, tail, bits)
        keys[piece, 0], keys[piece, 1], keys[piece, 2] = head, tail, slot
        prefetch(table, np.int64(slot))


@kernel
def _number(
    octets: Any,
    starts: Longs,
    stops: Longs,
    keys: Array,
    table: Array,
    distinct: int,
    ids: Ids,
    spelled: Any,
    ends: Longs,
) -> int:
    """Look up each piece's id, adding the new ones to the table and to `spelled`. Return the number of ids.

    Most pieces are short and lie in their own slot. A first pass takes those, with no branch to mispredict.
    """
    others, count = np.empty(len(starts) + 1, np.uint32), 0
    for at in range(len(starts)):
        slot = keys[at, 2]
        entry = table[slot + _ONE]
        ids[at], others[np.uint64(count)] = entry >> _HALF, at
        is_long = stops[at] - starts[at] > _KEY_BYTES
        count += (table[slot] != keys[at, 0]) | (entry & _LOW_HALF != keys[at, 1]) | is_long
    for piece in others[:count]:
        start, length = starts[piece], stops[piece] - starts[piece]
        head, tail, slot = keys[piece, 0], keys[piece, 1], keys[piece, 2]
        while True:
            entry = table[slot + _ONE]
            word = entry >> _HALF
            if (table[slot] == head) & (entry & _LOW_HALF == tail):
                if length <= _KEY_BYTES:
                    break
                same = ends[word + _ONE] - ends[word] == length
                for step in range(8, length if same else 0, 8):
                    place = min(step, length - 8)
                    same &= octets[np.uint64(start + place)] == spelled[np.uint64(ends[word] + place)]
                if same:
                    break
            elif not entry:
                word = np.uint64(distinct)
                distinct += 1
                table[slot], table[slot + _ONE] = head, word << _HALF | tail
                for step in range(0, length, 8):
                    spelled[np.uint64(ends[word] + step)] = octets[np.uint64(start + step)]
                ends[word + _ONE] = ends[word] + length
                break
            slot = (slot + np.uint64(2)) & np.uint64(len(table) - 1)
        ids[piece] = word
    return distinct


@inlined
def _slot(head: Any, tail: Any, bits: int) -> Any:
    code = head * _SPREAD + tail
    return (code ^ code >> _HALF) * _SPREAD >> np.uint64(64 - bits) << _ONE


@kernel
def _rehashed(old: Array, bits: int) -> Array:
    table = np.zeros(2 << bits, np.uint64)
    for place in range(0, len(old), 2):
        if old[place + 1]:
            slot = _slot(old[place], old[place + 1] & _LOW_HALF, bits)
            while table[slot + _ONE]:
                slot = (slot + np.uint64(2)) & np.uint64(len(table) - 1)
            table[slot], table[slot + _ONE] = old[place], old[place + 1]
    return table
