"""The character n-grams of many words at once, as 64-bit hashes. It needs only NumPy, since queries use it too."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from wordvec_tasks.compute.arrays import Flags, Longs

Hashes: TypeAlias = NDArray[np.uint64]

_LENGTHS = range(3, 7)
_HAN_LENGTHS = range(1, 3)
_HAN_BLOCKS = [0x3400, 0xA000, 0xF900, 0xFB00, 0x20000, 0x40000]
"""Where each block starts and stops."""
_MARK = 0x110000
"""Stands at both ends of a word. No character has this code."""
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def ngrams_of(words: Sequence[str]) -> tuple[Longs, Hashes]:
    """For each n-gram of each word: the word's position in `words`, and the n-gram's hash.

    A word has a mark at each end. An n-gram has 3 to 6 characters and marks, or 1 to 2 if it holds a Han character.
    Releases store these hashes, so a change to them needs a new release format.
    """
    lengths = np.fromiter(map(len, words), np.int64, len(words)) + 2
    text = "".join([f" {word} " for word in words]).encode("utf-32-le", "surrogatepass")
    codes = np.frombuffer(text, "<u4").astype(np.uint64)
    ends = np.cumsum(lengths)
    codes[ends - lengths] = codes[ends - 1] = _MARK
    owners = np.repeat(np.arange(len(words)), lengths)
    room = ends[owners] - np.arange(len(codes))
    is_han: Flags = np.searchsorted(_HAN_BLOCKS, codes.astype(np.int64), "right") % 2 == 1

    hashes, has_han = np.ones(len(codes), np.uint64), np.zeros(len(codes), np.bool_)
    found_owners, found_hashes = [], []
    for length in range(1, _LENGTHS.stop):
        hashes = mixed(hashes + np.roll(codes, 1 - length))
        has_han |= np.roll(is_han, 1 - length)
        starts = np.flatnonzero((room >= length) & (has_han if length in _HAN_LENGTHS else ~has_han))
        found_owners.append(owners[starts])
        found_hashes.append(hashes[starts])
    return np.concatenate(found_owners), np.concatenate(found_hashes)


def word_hashes(words: Sequence[str], seed: int = 0) -> Hashes:
    spellings = (word.encode("utf-8", "surrogatepass") for word in words)
    return np.fromiter((xxh3_64_intdigest(spelling, seed % 2**64) for spelling in spellings), np.uint64, len(words))


def mixed(numbers: Hashes) -> Hashes:
    """A one-to-one scrambling, in which each bit of the result depends on all bits of the number."""
    for _ in range(2):
        numbers = numbers * _MULTIPLIER
        numbers ^= numbers >> np.uint64(32)
    return numbers
