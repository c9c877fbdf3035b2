"""Splitting texts into pieces by a table of byte kinds, and numbering the distinct pieces, in one pass."""

from typing import Any

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Array, Bytes, Ids, Longs
from wordvec_tasks.compute.kernel import inlined, kernel, trailing_zeros
from wordvec_tasks.compute.simd import prefetch
from wordvec_tasks.stages.preprocess.rows import Rows

GAP, RUN, SINGLE = 0, 1, 2
"""A byte separates pieces, makes one with its like, or is one by itself."""

_WHOLE = np.full(256, RUN, np.uint8)
_WINDOW = 1024
"""The bytes whose pieces are found, then hashed, then looked up, all within the fastest cache."""
_PADDING = _WINDOW + 16
_KEY_BYTES = 11
_FIRST_TABLE_BITS = 19

_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_ONE, _HALF, _LOW_HALF = np.uint64(1), np.uint64(32), np.uint64(0xFFFFFFFF)
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_REST_BYTES = _LOW_BYTES[np.arange(-8, _KEY_BYTES - 7).clip(0)]
_GATHER_BITS, _EVERY_BYTE = np.uint64(0x0102040810204080), np.uint64(0x0101010101010101)


def intern(texts: pa.StringArray, kinds: Bytes) -> Rows:
    """The pieces of each text, numbered by first appearance. `kinds` has the kind of each of the 256 bytes."""
    text, bounds = bytes_of(texts)
    size = int(bounds[-1])
    # Only the part of these that is filled takes up memory.
    ids, word_bounds, spelled = np.empty(size, np.int32), np.empty(size + 1, np.int32), np.empty_like(text)
    offsets = np.zeros(len(bounds), np.int64)
    # NumPy asks the system for huge pages, and Numba does not.
    table = np.zeros(2 << min((size // 32 + 2 * _WINDOW).bit_length(), _FIRST_TABLE_BITS), np.uint64)
    distinct = _intern(text, _octets(text), bounds, kinds, table, offsets, ids, _octets(spelled), word_bounds)
    buffers = word_bounds[: distinct + 1].copy(), spelled[: word_bounds[distinct]].copy()
    return Rows(offsets, ids[: offsets[-1]], pa.StringArray.from_buffers(distinct, *map(pa.py_buffer, buffers)))


def distinct(rows: Rows) -> Rows:
    """The same rows, with each word listed once."""
    numbered = number_words(rows.words)
    return Rows(rows.offsets, numbered.ids.take(rows.ids), numbered.words)


def number_words(words: pa.StringArray) -> Rows:
    """Like Arrow's `dictionary_encode`, and faster. No word may be empty."""
    return intern(words, _WHOLE)


def bytes_of(texts: pa.StringArray) -> tuple[Bytes, Longs]:
    """The texts end to end, and their bounds. Zeros follow them, so that a kernel may read past the end."""
    if not len(texts):
        return np.zeros(_PADDING, np.uint8), np.zeros(1, np.int64)
    _, offset_buffer, byte_buffer = texts.buffers()
    bounds = np.frombuffer(offset_buffer, np.int32, len(texts) + 1, 4 * texts.offset).astype(np.int64)
    text = np.frombuffer(byte_buffer, np.uint8, bounds[-1] - bounds[0], bounds[0])
    return np.concatenate([text, np.zeros(_PADDING, np.uint8)]), bounds - bounds[0]


def _octets(text: Bytes) -> Array:
    """The eight bytes from each place on, as one number."""
    return np.ndarray(len(text) - 7, np.uint64, text, strides=(1,))


@kernel
def _intern(
    text: Bytes,
    octets: Any,
    bounds: Longs,
    kinds: Bytes,
    table: Array,
    offsets: Longs,
    ids: Ids,
    spelled: Any,
    ends: Ids,
) -> int:
    """Fill in `offsets` and `ids`, spell out the distinct pieces up to their `ends`, and return their number.

    The hash table has two numbers in a slot: a piece's first eight bytes; then its id, three more bytes and its length.
    For a longer piece the three bytes are a hash of the rest, and the rest itself is compared too.
    Unsigned indices spare Numba its test for negative ones.
    """
    bits = trailing_zeros(len(table)) - 1
    starts, stops = np.empty(_WINDOW + 16, np.int64), np.empty(_WINDOW + 16, np.int64)
    keys = np.empty((_WINDOW, 3), np.uint64)
    window_kinds, row_starts = np.zeros(_WINDOW + 8, np.uint8), np.zeros(bounds[-1] // 64 + _WINDOW, np.uint64)
    for bound in bounds:
        row_starts[bound >> 6] |= _ONE << np.uint64(bound & 63)
    count = distinct = row = unfinished = ends[0] = 0
    for window in range(0, bounds[-1] + 1, _WINDOW):
        _look_up_kinds(text, window, bounds[-1], kinds, window_kinds)
        started, found = _find_pieces(window_kinds.view(np.uint64), window, row_starts, starts, unfinished, stops)
        if 4 * (distinct + found) > 3 << bits:
            bits += 1
            table = _rehashed(table, bits)
        _hash(octets, starts[:found], stops, table, bits, keys)
        distinct = _number(octets, starts[:found], stops, keys, table, distinct, ids[count:], spelled, ends)
        while row < len(bounds) and found and bounds[row] <= starts[found - 1]:
            offsets[row] = count + np.searchsorted(starts[:found], bounds[row])
            row += 1
        count += found
        starts[0], unfinished = starts[found], started - found
    offsets[row:] = count
    return distinct


@kernel
def _look_up_kinds(text: Bytes, window: int, size: int, kinds: Bytes, found: Bytes) -> None:
    """The window's kinds go from `found[8]` on. `found[7]` is the kind of the byte before it."""
    found[7] = found[_WINDOW + 7]
    for place in range(_WINDOW):
        found[np.uint64(place + 8)] = kinds[text[np.uint64(window + place)]]
    found[8 + size - window :] = GAP


@kernel
def _find_pieces(kinds: Array, window: int, row_starts: Array, starts: Longs, started: int, stops: Longs) -> Any:
    """List where pieces start and stop in the window, working on one bit for each of 64 bytes. Return both counts."""
    stopped = 0
    for block in range(_WINDOW // 64):
        runs = singles = np.uint64(0)
        for group in range(8):
            eight, shift = kinds[np.uint64(1 + 8 * block + group)], np.uint64(8 * group)
            runs |= (eight & _EVERY_BYTE) * _GATHER_BITS >> np.uint64(56) << shift
            singles |= (eight >> _ONE & _EVERY_BYTE) * _GATHER_BITS >> np.uint64(56) << shift
        before, first = kinds[np.uint64(8 * block)] >> np.uint64(56), window + 64 * block
        after_run, after_single = runs << _ONE | before & _ONE, singles << _ONE | before >> _ONE
        inside = runs & after_run & ~row_starts[np.uint64(first >> 6)]
        started = _list_bits((runs | singles) & ~inside, first, starts, started)
        stopped = _list_bits((after_run | after_single) & ~inside, first, stops, stopped)
    return started, stopped


@inlined
def _list_bits(bits: Any, first: int, places: Longs, count: int) -> int:
    """A place is written down whether or not a bit is left, since a branch for each would be mispredicted."""
    while bits:
        for _ in range(14):
            places[np.uint64(count)] = first + trailing_zeros(bits)
            count += bits != 0
            bits &= bits - _ONE
    return count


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
        tail = rest << np.uint64(8) | np.uint64(min(length, 255))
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
    ends: Ids,
) -> int:
    """Look up each piece's id, adding the new ones to the table and to `spelled`. Return the number of ids."""
    for piece in range(len(starts)):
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
