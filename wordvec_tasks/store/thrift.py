"""Thrift's compact protocol, as far as Parquet's headers and footer need it. A struct maps field numbers to values."""

from typing import IO, Any, TypeAlias

Struct: TypeAlias = dict[int, Any]


class Long(int):
    """A 64-bit field. A plain `int` is a 32-bit one."""


_TYPES = {int: 5, Long: 6, bytes: 8, list: 9, dict: 12}


def encode(value: Struct | list[Any] | bytes | int) -> bytes:
    """A struct's fields must ascend in steps of at most 15."""
    if isinstance(value, int):
        return varint(value << 1 ^ value >> 63)
    if isinstance(value, bytes):
        return varint(len(value)) + value
    if isinstance(value, list):
        kind, size = _TYPES[type(value[0]) if value else dict], len(value)
        head = bytes([size << 4 | kind]) if size < 15 else bytes([0xF0 | kind]) + varint(size)
        return head + b"".join(map(encode, value))
    fields = zip([0, *value], value.items(), strict=False)
    return b"".join(bytes([(n - last) << 4 | _TYPES[type(part)]]) + encode(part) for last, (n, part) in fields) + b"\0"


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def read_struct(file: IO[bytes]) -> Struct:
    """One whose fields are numbers or such structs, as a page's header is."""
    found: Struct = {}
    number = 0
    while head := file.read(1)[0]:
        number += head >> 4
        found[number] = read_struct(file) if head & 15 == _TYPES[dict] else (n := read_varint(file)) >> 1 ^ -(n & 1)
    return found


def read_varint(file: IO[bytes]) -> int:
    byte = file.read(1)[0]
    return byte if byte < 0x80 else byte & 0x7F | read_varint(file) << 7
