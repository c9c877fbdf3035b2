"""What Parquet's pages are made of: a header, runs of packed bits, and strings that follow their lengths."""

import struct
import zlib
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordvec_tasks.compute.arrays import Bytes, Ids, Longs
from wordvec_tasks.compute.kernel import kernel
from wordvec_tasks.compute.numbering import bytes_of, octets_of, words_of
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.store.thrift import Struct, encode, varint

Piece = Any
"""Bytes or an array."""

# Linux caches a larger write in huge pages, and a virtual machine may take ten times as long to supply those.
_WRITE_BYTES = 1 << 18


def write_page(file: IO[bytes], header: Struct, *pieces: Piece) -> None:
    """The header gains the page's size and checksum."""
    size, checksum = sum(memoryview(piece).nbytes for piece in pieces), 0
    for piece in pieces:
        checksum = zlib.crc32(piece, checksum)
    header = header | {2: size, 3: size, 4: (checksum ^ 1 << 31) - (1 << 31)}
    file.write(encode(dict(sorted(header.items()))))
    for content in (np.frombuffer(piece, np.uint8).data for piece in pieces):
        file.writelines(content[start : start + _WRITE_BYTES] for start in range(0, len(content), _WRITE_BYTES))


def sized(*pieces: Piece) -> list[Piece]:
    return [struct.pack("<I", sum(map(len, pieces))), *pieces]


def repeated(byte: int, count: int) -> tuple[Piece, Piece]:
    return varint(count << 1), bytes([byte])


def packed(numbers: Ids | Bytes, width: int) -> tuple[Piece, Piece]:
    """Numbers below `2**width`, in whole groups of eight."""
    groups = (len(numbers) + 7) // 8
    if width == 1:
        return varint(groups << 1 | 1), np.packbits(numbers, bitorder="little")
    bits = np.zeros(groups * width + 8, np.uint8)
    _pack(numbers, width, octets_of(bits))
    return varint(groups << 1 | 1), bits[:-8]


def read_packed(file: IO[bytes], count: int, width: int) -> Ids:
    """The reverse of `packed`, from after its first piece."""
    bits, numbers = np.zeros((count + 7) // 8 * width + 8, np.uint8), np.empty(count, np.int32)
    file.readinto(bits[:-8])  # type: ignore[attr-defined]
    _unpack(octets_of(bits), width, numbers)
    return numbers


def plain(values: pa.Array) -> Piece:
    if values.type == pa.int32():
        return values.to_numpy()
    lengths = pc.binary_length(values).view(pa.binary(4)).cast(pa.binary())
    text, bounds = bytes_of(pc.binary_join_element_wise(lengths, values.cast(pa.binary()), b"").view(pa.string()))
    return text[: bounds[-1]]


def read_strings(page: bytes, count: int) -> pa.StringArray:
    """The reverse of `plain`."""
    text, bounds = np.frombuffer(page + bytes(16), np.uint8), np.zeros(count + 1, np.int64)
    spelled = np.empty_like(text)
    if not _strip_lengths(octets_of(text), len(page), octets_of(spelled), bounds):
        raise DataError("A stored file of tokens is damaged. Run again to rebuild it.")
    return words_of(spelled, bounds).cast(pa.string())


@kernel
def _pack(numbers: Ids | Bytes, width: int, octets: Any) -> None:
    """Eight bytes are always written, and the whole ones among them are kept by moving on."""
    bits = filled = place = np.uint64(0)
    for number in numbers:
        bits |= np.uint64(number) << filled
        octets[place] = bits
        filled += np.uint64(width)
        place += filled >> np.uint64(3)
        bits >>= filled & np.uint64(56)
        filled &= np.uint64(7)


@kernel
def _unpack(octets: Any, width: int, numbers: Ids) -> None:
    for place in range(len(numbers)):
        bit = np.uint64(place * width)
        numbers[place] = octets[bit >> np.uint64(3)] >> (bit & np.uint64(7)) & np.uint64((1 << width) - 1)


@kernel
def _strip_lengths(octets: Any, size: int, spelled: Any, bounds: Longs) -> bool:
    """Return whether the strings lie within the page's `size`."""
    for word in range(len(bounds) - 1):
        start = bounds[word]
        length = np.int64(np.uint32(octets[start + 4 * word]))
        if start + 4 * word + 4 + length > size:
            return False
        for step in range(start, start + length, 8):
            spelled[step] = octets[step + 4 * word + 4]
        bounds[word + 1] = start + length
    return True
