"""Finding where whole records end in a file's raw bytes, without parsing it."""

import codecs
import io
import re
from collections.abc import Callable, Sequence
from typing import IO, Any

from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.unpacking import is_packed, suffix_of

Span = tuple[int, int]

_BLOCK_BYTES = 1 << 20
_LINE_ENDS = {
    codecs.BOM_UTF32_LE: "\n".encode("utf-32-le"),
    codecs.BOM_UTF32_BE: "\n".encode("utf-32-be"),
    codecs.BOM_UTF16_LE: "\n".encode("utf-16-le"),
    codecs.BOM_UTF16_BE: "\n".encode("utf-16-be"),
}
_DELIMITER = re.compile(rb"[,;\t|]")
_QUOTES = re.compile(rb'(?<!\\)"')


class Spans(io.RawIOBase):
    """Some stretches of a file, read as one file. `on_short` is called if the file turns out to be shorter."""

    def __init__(self, file: IO[bytes], spans: Sequence[Span], on_short: Callable[[], object]) -> None:
        self._file, self._spans, self._on_short = file, spans, on_short
        self._place = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        place = offset + (0, self._place, sum(end - start for start, end in self._spans))[whence]
        # As a real file does, this refuses a place before the start.
        self._place = self._file.seek(place)
        return place

    def readinto(self, buffer: Any) -> int:
        skipped = self._place
        for start, end in self._spans:
            if skipped < end - start:
                self._file.seek(start + skipped)
                size: int = self._file.readinto(memoryview(buffer)[: end - start - skipped])  # type: ignore[attr-defined]
                if len(buffer) and not size:
                    self._on_short()
                self._place += size
                return size
            skipped -= end - start
        return 0

    def close(self) -> None:
        self._file.close()
        super().close()


def end_of_records(file: IO[bytes], size: int, name: str) -> int:
    """Where the last whole record within the first `size` bytes ends. A packed file cannot be cut, and stays whole."""
    head = _read(file, 0, min(size, 512))
    if is_packed(head):
        return size
    line_end = next((end for mark, end in _LINE_ENDS.items() if head.startswith(mark)), b"\n")
    end = _last_line_end(file, size, line_end)
    if line_end == b"\n" and suffix_of(name) in ("csv", "tsv", "tab"):
        return _before_open_cell(file, end, head.partition(b"\n")[0])
    return end


def record_start(file: IO[bytes], near: int, known: int, *, quoted: bool) -> int | None:
    """A record's start soon after `near`. In a table, quotes pair up between it and the `known` start of another."""
    ahead = _read(file, near, near + _BLOCK_BYTES)
    first = ahead.find(b"\n") + 1
    if not (first and quoted):
        return near + first if first else None
    place = near + first
    quotes = _count_quotes(file, *sorted((place, known)))
    for line in io.BytesIO(ahead[first:]):
        if quotes % 2 == 0:
            return place
        place, quotes = place + len(line), quotes + len(_QUOTES.findall(line))
    # No quote closes a cell for so long, so quotes are plain text here.
    return near + first


def _last_line_end(file: IO[bytes], size: int, line_end: bytes) -> int:
    width = len(line_end)
    for end in range(size - size % width, 0, -_BLOCK_BYTES):
        block = _read(file, start := max(0, end - _BLOCK_BYTES), end)
        at = block.rfind(line_end)
        while at > 0 and at % width:
            at = block.rfind(line_end, 0, at + width - 1)
        if at < 0 and width == 1:
            at = block.rfind(b"\r")
        if at >= 0:
            return start + at + width
    return 0


def _before_open_cell(file: IO[bytes], end: int, first_line: bytes) -> int:
    """A line end may lie inside a quoted cell that is not closed yet."""
    if _count_quotes(file, 0, end) % 2 == 0:
        return end
    lines = _read(file, max(0, end - limits.ROW_BYTES), end).splitlines(keepends=True)
    quotes = 0
    for number in reversed(range(len(lines))):
        quotes += len(_QUOTES.findall(lines[number]))
        if quotes % 2:
            row, tabs = lines[number:], first_line.count(b"\t")
            opens_cell = any(cell.startswith(b'"') for cell in _DELIMITER.split(row[0]))
            # Many TSV files quote nothing. Then the lines after a lone quote are rows like any other.
            are_rows = tabs and len(row) > 1 and all(line.count(b"\t") == tabs for line in row)
            return end - sum(map(len, row)) if opens_cell and not are_rows else end
    return end


def _count_quotes(file: IO[bytes], start: int, end: int) -> int:
    """Without those that a backslash escapes."""
    count = 0
    for place in range(start, end, _BLOCK_BYTES):
        block = _read(file, max(start, place - 1), min(place + _BLOCK_BYTES, end))
        if b'"' in block:
            count += block.count(b'"', place > start) - (block.count(b'\\"') if b"\\" in block else 0)
    return count


def _read(file: IO[bytes], start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)
