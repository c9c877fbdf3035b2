"""A fast path for Chinese: cutting text into clauses, most of which need only the segmenter."""

import numpy as np
import pyarrow as pa

from wordvec_tasks.compute.arrays import Bytes, Flags, Longs
from wordvec_tasks.compute.kernel import inlined, kernel
from wordvec_tasks.compute.numbering import bytes_of, words_of
from wordvec_tasks.stages.preprocess.chinese import COMMON_HAN

CLAUSE_MARKS = "，。！？、；：“”（）《》【】…,!?"
"""Where one of these touches a Han character, a space between the two changes no token."""

_FIRST_HAN, _AFTER_HAN = COMMON_HAN.start, COMMON_HAN.stop
_IS_MARK = np.zeros(1 << 16, np.bool_)
_IS_MARK[[ord(mark) for mark in CLAUSE_MARKS]] = True


def space_clauses(texts: pa.StringArray) -> pa.StringArray:
    """The texts with a space wherever a Han character and one of the marks touch."""
    text, bounds = bytes_of(texts)
    # A Han character has three bytes, and gains at most two spaces.
    spaced, new_bounds = np.empty(len(text) * 5 // 3 + 1, np.uint8), np.zeros(len(bounds), np.int64)
    _space(text, bounds, _IS_MARK, spaced, new_bounds)
    return words_of(spaced, new_bounds).cast(pa.string())


def is_only_han(texts: pa.StringArray) -> Flags:
    text, bounds = bytes_of(texts)
    flags = np.empty(len(texts), np.bool_)
    _flag_han(text, bounds, flags)
    return flags


@inlined
def _character(text: Bytes, place: int) -> tuple[int, int]:
    """The code point and length of an ASCII or three-byte character. Any other byte is one character with code 0."""
    first = np.int64(text[np.uint64(place)])
    if first >> 4 != 0xE:
        return (first if first < 0x80 else 0), 1  # type: ignore[return-value]
    second, third = np.int64(text[np.uint64(place + 1)]), np.int64(text[np.uint64(place + 2)])
    return (first & 0xF) << 12 | (second & 0x3F) << 6 | third & 0x3F, 3  # type: ignore[return-value]


@kernel
def _space(text: Bytes, bounds: Longs, is_mark: Flags, spaced: Bytes, new_bounds: Longs) -> None:
    size = 0
    for row in range(len(bounds) - 1):
        place, was_han, was_mark = bounds[row], False, False
        while place < bounds[row + 1]:
            code, length = _character(text, place)
            han, mark = (code >= _FIRST_HAN) & (code < _AFTER_HAN), is_mark[np.uint64(code)]
            spaced[np.uint64(size)] = 32
            size += (han & was_mark) | (mark & was_han)
            for step in range(3):
                spaced[np.uint64(size + step)] = text[np.uint64(place + step)]
            place, size, was_han, was_mark = place + length, size + length, han, mark
        new_bounds[row + 1] = size


@kernel
def _flag_han(text: Bytes, bounds: Longs, flags: Flags) -> None:
    for row in range(len(flags)):
        place = bounds[row]
        while place < bounds[row + 1] and _FIRST_HAN <= _character(text, place)[0] < _AFTER_HAN:
            place += 3
        flags[row] = place == bounds[row + 1]
