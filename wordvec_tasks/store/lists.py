"""Parquet files of a number and a list for each row, such as a document's tokens or its ids.

pyarrow writes and reads a list one item at a time, which takes longer than finding the tokens does. Here a row group's
lists are one dictionary page and one page of packed bits. Field numbers and codes are those of `parquet.thrift`.
"""

import base64
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wordvec_tasks.compute.arrays import Ids, offsets_of
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.store.pages import Piece, packed, plain, read_packed, read_strings, repeated, sized, write_page
from wordvec_tasks.store.thrift import Long, Struct, encode, read_struct, read_varint

_MAGIC, _WRITER = b"PAR1", "wordvec version 1"
_INT32, _BYTE_ARRAY = 1, 6
_OPTIONAL, _REPEATED = 1, 2
_PLAIN, _RLE, _RLE_DICTIONARY = 0, 3, 8
_DATA_PAGE, _DICTIONARY_PAGE = 0, 2
_EMPTY_LIST, _ITEM = 1, 3


@dataclass(frozen=True)
class Lists:
    """Row `r` has `numbers[r]`, and the `values` at `indices[offsets[r] : offsets[r + 1]]`. The values differ."""

    numbers: Ids
    offsets: Ids
    indices: Ids
    values: pa.Array

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        """From a table of numbers and lists, whose items may be dictionary-encoded."""
        numbers, lists = (column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table)
        items, offsets = lists.flatten().dictionary_encode(), lists.offsets.to_numpy()
        return cls(numbers.to_numpy(), offsets - offsets[0], items.indices.to_numpy(), items.dictionary)


def write_lists(path: Path, schema: pa.Schema, groups: Iterable[Lists]) -> None:
    """`schema` has an int32 column, and then one of lists of int32 or of strings."""
    number, name = (name.encode() for name in schema.names)
    item: Struct = {1: _INT32, 3: _OPTIONAL, 4: b"element"}
    if schema.types[1].value_type != pa.int32():
        item |= {1: _BYTE_ARRAY, 6: 0, 10: {1: {}}}
    columns = [
        {4: b"schema", 5: 2},
        {1: _INT32, 3: _OPTIONAL, 4: number},
        {3: _OPTIONAL, 4: name, 5: 1, 6: 3, 10: {3: {}}},
        {3: _REPEATED, 4: b"list", 5: 1},
        item,
    ]
    with path.open("wb") as file:
        file.write(_MAGIC)
        written: list[Struct] = []
        for group in (group for group in groups if len(group.numbers)):
            chunks = _write_numbers(file, group.numbers, number), _write_lists(file, group, name, item[1])
            size = Long(sum(chunk[7] for chunk in chunks))
            written.append({1: [{2: Long(0), 3: chunk} for chunk in chunks], 2: size, 3: Long(len(group.numbers))})
        rows = Long(sum(group[3] for group in written))
        arrow_schema = {1: b"ARROW:schema", 2: base64.b64encode(schema.serialize())}
        footer = encode({1: 2, 2: columns, 3: rows, 4: written, 5: [arrow_schema], 6: _WRITER.encode()})
        file.write(footer + struct.pack("<I", len(footer)) + _MAGIC)


def read_lists(path: Path) -> Iterator[Lists]:
    """The row groups of a file from `write_lists` whose lists hold strings, and none of which is empty."""
    footer = pq.read_metadata(path)
    if footer.created_by != _WRITER:
        raise DataError(f"The tokens in {path} were not written by this version of wordvec. Tokenize them again.")
    with path.open("rb") as file:
        for group in map(footer.row_group, range(footer.num_row_groups)):
            # The numbers end their page, and the dictionary follows.
            file.seek(group.column(1).dictionary_page_offset - 4 * group.num_rows)
            numbers, header = np.frombuffer(file.read(4 * group.num_rows), np.int32), read_struct(file)
            values = read_strings(file.read(header[3]), header[7][1])
            count = read_struct(file)[5][1]
            continues, _ = (file.read(*struct.unpack("<I", file.read(4))) for _ in range(2))
            starts = np.unpackbits(~np.frombuffer(continues, np.uint8)[-(count + 7 >> 3) :], None, count, "little")
            offsets = np.append(np.flatnonzero(starts.view(np.bool_)), count).astype(np.int32)
            width, _ = file.read(1)[0], read_varint(file)
            yield Lists(numbers, offsets, read_packed(file, count, width), values)


def _write_numbers(file: IO[bytes], numbers: Ids, name: bytes) -> Struct:
    start = file.tell()
    _write_data(file, len(numbers), _PLAIN, *sized(*repeated(1, len(numbers))), numbers.astype(np.int32))
    return _chunk(file, _INT32, [_PLAIN, _RLE], [name], len(numbers), start) | {9: Long(start)}


def _write_lists(file: IO[bytes], lists: Lists, name: bytes, kind: int) -> Struct:
    start = file.tell()
    write_page(file, {1: _DICTIONARY_PAGE, 7: {1: len(lists.values), 2: _PLAIN}}, plain(lists.values))
    # An empty list takes a place too. Each place has two levels: whether it continues a row, and what it holds.
    lengths = np.diff(lists.offsets)
    starts = offsets_of(np.maximum(lengths, 1))
    places, data_start = int(starts[-1]), file.tell()
    continues = np.ones(places, np.uint8)
    continues[starts[:-1]] = 0
    holds = repeated(_ITEM, places)
    if not lengths.all():
        holds = packed(np.repeat(np.where(lengths, _ITEM, _EMPTY_LIST).astype(np.int32), np.diff(starts)), 2)
    levels = *sized(*packed(continues, 1)), *sized(*holds)
    # At least two bits, so that a tiny corpus loads the same kernel as any other.
    width = max(len(lists.values) - 1, 2).bit_length()
    _write_data(file, places, _RLE_DICTIONARY, *levels, bytes([width]), *packed(lists.indices, width))
    chunk = _chunk(file, kind, [_PLAIN, _RLE, _RLE_DICTIONARY], [name, b"list", b"element"], places, start)
    return chunk | {9: Long(data_start), 11: Long(start)}


def _chunk(file: IO[bytes], kind: int, encodings: list[int], path: list[bytes], places: int, start: int) -> Struct:
    size = Long(file.tell() - start)
    return {1: kind, 2: encodings, 3: path, 4: 0, 5: Long(places), 6: size, 7: size}


def _write_data(file: IO[bytes], places: int, encoding: int, *pieces: Piece) -> None:
    write_page(file, {1: _DATA_PAGE, 5: {1: places, 2: encoding, 3: _RLE, 4: _RLE}}, *pieces)
