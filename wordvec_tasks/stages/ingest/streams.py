"""Streams of bytes, and the two marks that structure a stream of text.

Every reader yields runs: blocks of UTF-8, cut anywhere, in which END follows each document. UTF-8 never uses the
marks' bytes, so documents need no escaping and no Python object each, and one of any length can stream through.
"""

import io
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

END = b"\xff"
MORE = b"\xfe"
"""Ends a row whose document goes on in the next."""


class Tap(io.RawIOBase):
    """A file that reads from a function."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._read(len(buffer))
        buffer[: len(block)] = block
        return len(block)


def run_of(texts: Iterable[str]) -> bytes:
    return END.join([*map(str.encode, texts), b""])


def look_ahead(blocks: Iterator[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    """The first `size` bytes, and all the blocks again."""
    taken, length = [], 0
    for block in blocks:
        taken.append(block)
        length += len(block)
        if length >= size:
            break
    return b"".join(taken)[:size], chain(taken, blocks)


def unix_line_ends(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """CR CR LF is one line end too: Windows makes it of CR LF that is written in text mode."""
    returns = b""
    for block in blocks:
        text = returns + block
        if b"\r" in text:
            cut = max(len(text.rstrip(b"\r")), len(text) - 2)
            returns = text[cut:]
            text = text[:cut].replace(b"\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield text
    yield b"\n" * len(returns)


def whole_lines(blocks: Iterable[bytes], limit: int) -> Iterator[bytes | None]:
    """Blocks that end at line ends. None stands for a line longer than `limit`, and comes as soon as that is known."""
    pending = bytearray()
    too_long = False
    for block in blocks:
        if too_long:
            _, line_end, block = block.partition(b"\n")
            too_long = not line_end
        if cut := block.rfind(b"\n") + 1:
            yield bytes(pending) + block[:cut]
            pending.clear()
        pending += block[cut:]
        if len(pending) > limit:
            yield None
            pending.clear()
            too_long = True
    if pending:
        yield bytes(pending) + b"\n"


def whole_pieces(blocks: Iterable[bytes], separator: bytes, limit: int) -> Iterator[bytes]:
    """The same bytes in pieces that end with the separator, unless none comes within `limit` bytes."""
    pending: list[bytes] = []
    length = 0
    for block in blocks:
        head, found, tail = block.rpartition(separator)
        if found or length > limit:
            yield b"".join([*pending, head, found])
            pending, length = [], 0
        pending.append(tail)
        length += len(tail)
    if length:
        yield b"".join(pending)
