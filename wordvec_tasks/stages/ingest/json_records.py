"""JSON Lines and JSON files to records."""

import codecs
from collections.abc import Iterable, Iterator
from typing import Any

import ijson
from pydantic_core import from_json

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.fields import prose_in
from wordvec_tasks.stages.ingest.reading import TOO_LONG, Reading
from wordvec_tasks.stages.ingest.streams import whole_lines

# Strings that are no longer than this on average are the words of one text, as in segmented Chinese.
_WORD_LENGTH = 4


def starts_with_record(head: bytes) -> bool:
    """Whether the first line is a whole JSON object."""
    line = head.lstrip().partition(b"\n")[0]
    try:
        return line.startswith(b"{") and bool(from_json(line))
    except ValueError:
        return False


def begins_as_json(head: bytes) -> bool:
    """Whether a file's first bytes are JSON as far as they go. Text may open with a snippet that only looks like it."""
    try:
        ijson.basic_parse_coro(ijson.sendable_list(), multiple_values=True).send(head)
    except (ijson.JSONError, ValueError, ArithmeticError, SystemError):
        return False
    return True


def json_lines(blocks: Iterable[bytes], reading: Reading) -> Iterator[Any]:
    number = 0
    for block in whole_lines(blocks, limits.RECORD_BYTES):
        if block is None:
            number += 1
            reading.reject(f"line {number}", TOO_LONG)
            continue
        for line in block.split(b"\n")[:-1]:
            number += 1
            try:
                # Unlike orjson, this takes the NaN that Python writes. Files joined by `cat` keep their marks.
                yield from_json(line.removeprefix(codecs.BOM_UTF8), cache_strings="keys")
            except ValueError as error:
                if line.strip():
                    reading.reject(f"line {number}", f"not valid JSON ({str(error).replace('line 1 ', '')})")


def _as_column(value: Any) -> Any:
    """A top-level object may hold a table by column: a list of texts, or the texts by row number as pandas saves it."""
    if isinstance(value, dict) and value and all(map(str.isdecimal, value)):
        return [[cell] for cell in value.values()]
    cells = value if isinstance(value, list) else []
    if prose_in([cell for cell in cells if isinstance(cell, str)]) > _WORD_LENGTH * len(cells):
        return [[cell] for cell in value]
    return value


class JsonFile:
    """Streams the items of a top-level array, of the arrays of objects in a top-level object, or whole objects."""

    def __init__(self, blocks: Iterable[bytes], reading: Reading) -> None:
        self._name = reading.name
        self._events = self._parse(blocks)
        self._line = 1
        self._record_bytes = 0

    def __iter__(self) -> Iterator[Any]:
        for event, value in self._events:
            if event == "start_array":
                records = self._items(1)
            else:
                records = self._members() if event == "start_map" else iter([value])
            for record in records:
                yield record
                self._record_bytes = 0

    def _members(self) -> Iterator[dict[str, Any]]:
        rest: dict[str, Any] = {}
        for event, key in self._events:
            if event == "end_map":
                break
            event, value = next(self._events)
            if event != "start_array":
                rest[key] = self._value(event, value, 1)
                continue
            for item in self._items(2):
                if isinstance(item, dict):
                    yield {key: item}
                else:
                    rest.setdefault(key, []).append(item)
        if rest:
            yield {key: _as_column(value) for key, value in rest.items()}

    def _items(self, depth: int) -> Iterator[Any]:
        for event, value in self._events:
            if event == "end_array":
                return
            yield self._value(event, value, depth)

    def _value(self, event: str, value: Any, depth: int) -> Any:
        """ijson's own builder has no limit on depth, and takes memory with the square of it."""
        if depth > limits.JSON_DEPTH:
            raise self._refusal(f"values are nested more than {limits.JSON_DEPTH} deep")
        if event == "start_array":
            return list(self._items(depth + 1))
        if event != "start_map":
            return value
        members = {}
        for event, key in self._events:
            if event == "end_map":
                break
            event, value = next(self._events)
            members[key] = value if event == "string" else self._value(event, value, depth + 1)
        return members

    def _parse(self, blocks: Iterable[bytes]) -> Iterator[tuple[str, Any]]:
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events, multiple_values=True)
        pending = bytearray()
        try:
            for block in blocks:
                self._record_bytes += len(block)
                if self._record_bytes > limits.RECORD_BYTES:
                    raise self._refusal(TOO_LONG)
                pending += block
                # The parser scans an unfinished string anew with each block, so longer records get larger blocks.
                if pending and 2 * len(pending) >= self._record_bytes:
                    parser.send(bytes(pending))
                    yield from events
                    events.clear()
                    self._line += pending.count(b"\n")
                    pending.clear()
            parser.send(bytes(pending) + b" ")
            parser.close()
            yield from events
        except DataError:
            raise
        # The C parser reports a number of thousands of digits as a SystemError.
        except (ijson.JSONError, ValueError, ArithmeticError, SystemError) as error:
            detail = " ".join(str(error.__cause__ or error).replace("(right here) ------^", "").split())
            raise self._refusal(f"not valid JSON ({detail[:200]})") from None

    def _refusal(self, problem: str) -> DataError:
        return DataError(f"{self._name}, at or after line {self._line}: {problem}. Mend it, or save it as JSON Lines.")
