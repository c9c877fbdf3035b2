"""Splitting texts into pieces by a table of byte kinds, and numbering the distinct pieces, in one pass."""

from typing import Any

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Array, Bytes, Ids, Longs
from wordvec_tasks.compute.kernel import inlined, kernel, trailing_zeros
from wordvec_tasks.compute.numbering import (
    WINDOW,
    bytes_of,
    new_table,
    number_pieces,
    number_words,
    octets_of,
    words_of,
)
from wordvec_tasks.stages.preprocess.rows import Rows

GAP, RUN, SINGLE = 0, 1, 2
"""A byte separates pieces, makes one with its like, or is one by itself."""

_ONE = np.uint64(1)
_GATHER_BITS, _EVERY_BYTE = np.uint64(0x0102040810204080), np.uint64(0x0101010101010101)


def intern(texts: pa.StringArray, kinds: Bytes) -> Rows:
    """The pieces of each text, numbered by first appearance. `kinds` has the kind of each of the 256 bytes."""
    text, bounds = bytes_of(texts)
    size = int(bounds[-1])
    # Room for the worst case would be too large for the heap to reuse, and fresh pages are slow.
    ids, ends, spelled = np.empty(size // 3, np.int32), np.empty(size // 8 + 1, np.int64), np.empty_like(text)
    offsets, table = np.zeros(len(bounds), np.int64), new_table(size // 32)
    ids, ends = _intern(text, octets_of(text), bounds, kinds, table, offsets, ids, octets_of(spelled), ends)
    return Rows(offsets, ids, words_of(spelled, ends).cast(pa.string()))


def distinct(rows: Rows) -> Rows:
    """The same rows, with each word listed once."""
    ids, words = number_words(rows.words)
    return Rows(rows.offsets, ids.take(rows.ids), words)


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
    ends: Longs,
) -> tuple[Ids, Longs]:
    """Fill in `offsets`, and spell out the distinct pieces. Return the pieces' `ids` and the `ends`, which may grow.

    A window of bytes is split and numbered before the next is read, so the work stays in the fastest cache.
    """
    starts, stops = np.empty(WINDOW + 16, np.int64), np.empty(WINDOW + 16, np.int64)
    window_kinds, row_starts = np.zeros(WINDOW + 8, np.uint8), np.zeros(bounds[-1] // 64 + WINDOW, np.uint64)
    for bound in bounds:
        row_starts[bound >> 6] |= _ONE << np.uint64(bound & 63)
    count = distinct = row = unfinished = ends[0] = 0
    for window in range(0, bounds[-1] + 1, WINDOW):
        _look_up_kinds(text, window, bounds[-1], kinds, window_kinds)
        started, found = _find_pieces(window_kinds.view(np.uint64), window, row_starts, starts, unfinished, stops)
        ids, ends = _with_room(ids, count + found), _with_room(ends, distinct + found + 1)
        table, distinct = number_pieces(octets, starts[:found], stops, table, distinct, ids[count:], spelled, ends)
        piece = 0
        while found and bounds[row] <= starts[found - 1]:
            while starts[piece] < bounds[row]:
                piece += 1
            offsets[row] = count + piece
            row += 1
        count += found
        starts[0], unfinished = starts[found], started - found
    offsets[row:] = count
    return ids[:count], ends[: distinct + 1]


@inlined
def _with_room(array: Array, size: int) -> Array:
    return array if size <= len(array) else np.concatenate((array, np.empty(size, array.dtype)))


@kernel
def _look_up_kinds(text: Bytes, window: int, size: int, kinds: Bytes, found: Bytes) -> None:
    """The window's kinds go from `found[8]` on. `found[7]` is the kind of the byte before it."""
    found[7] = found[WINDOW + 7]
    for place in range(WINDOW):
        found[np.uint64(place + 8)] = kinds[text[np.uint64(window + place)]]
    found[8 + size - window :] = GAP


@kernel
def _find_pieces(kinds: Array, window: int, row_starts: Array, starts: Longs, started: int, stops: Longs) -> Any:
    """List where pieces start and stop in the window, working on one bit for each of 64 bytes. Return both counts."""
    stopped = 0
    for block in range(WINDOW // 64):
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
