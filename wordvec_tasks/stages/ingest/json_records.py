"""JSON Lines and JSON files to records."""

import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from wordvec_tasks.core.decoding import BLOCK_BYTES
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.fields import ANY_KEY, names_text, prose_in
from wordvec_tasks.stages.ingest.reading import TOO_LONG, Reading
from wordvec_tasks.stages.ingest.streams import whole_lines

# Strings that are no longer than this on average are the words of one text, as in segmented Chinese.
_WORD_LENGTH = 4
_SPLITS = ("train", "test", "dev", "val", "valid", "validation", "eval")
_GAP = re.compile(r"[ \t\n\ufeff]*")
_BEFORE_ITEM = re.compile(r',\s*+(?:\{\s*"\w*|\S)')
# An error this near the end of what has been read may only mean that a number or a word such as `true` is cut.
_NEAR_THE_END = 32
_decode = json.JSONDecoder().raw_decode


def starts_with_record(head: bytes) -> bool:
    """Whether the first line is a whole JSON object."""
    line = head.lstrip().partition(b"\n")[0]
    try:
        return line.startswith(b"{") and bool(json.loads(line))
    except (ValueError, RecursionError):
        return False


def begins_as_json(head: bytes) -> bool:
    """Whether a file's first bytes are JSON as far as they go. Text may open with a snippet that only looks like it."""
    text = head.decode(errors="ignore").strip()
    try:
        while text:
            text = text[_decode(text)[1] :].lstrip()
    except (ValueError, RecursionError) as error:
        return len(head) >= BLOCK_BYTES and _is_cut_off(error)
    return True


def json_lines(blocks: Iterable[bytes], reading: Reading) -> Iterator[Any]:
    number = 0
    for block in whole_lines(blocks, limits.RECORD_BYTES):
        if block is None:
            number += 1
            reading.reject(f"line {number}", TOO_LONG)
            continue
        # Many times faster than `split` on long lines.
        for line in io.BytesIO(block):
            number += 1
            try:
                record = from_json(line[:-1], cache_strings="keys")
            except ValueError as error:
                if not line.strip():
                    continue
                try:
                    # Slower, but it takes half an emoji, and the byte-order marks of files that `cat` joined.
                    record = json.loads(line)
                except (ValueError, RecursionError):
                    reading.reject(f"line {number}", f"not valid JSON ({str(error).replace('line 1 ', '')})")
                    continue
            yield record


class JsonFile:
    """Streams the items of a top-level array, the records inside a top-level object, or whole objects."""

    def __init__(self, blocks: Iterable[bytes], reading: Reading) -> None:
        self._name = reading.name
        self._given = reading.settings.text_field
        self._blocks = codecs.iterdecode(blocks, "utf-8")
        self._text = ""
        self._at = 0
        self._lines_before = 0
        self._is_new = False
        """Whether the text has grown since items were last parsed at once."""
        self._held = 0
        """How much has been read since the last record."""

    def __iter__(self) -> Iterator[Any]:
        while start := self._peek():
            for record in self._items() if start == "[" else self._members() if start == "{" else [self._value()]:
                yield record
                self._held = 0

    def _members(self) -> Iterator[Any]:
        """Records lie in arrays such as `train` and `test`, or under their ids. They all go under one name."""
        with suppress(ValueError, RecursionError):
            # The usual object is one flat record, which needs no streaming.
            whole, end = _decode(self._text, self._at)
            if whole and not any(isinstance(value, dict | list) or key.isdecimal() for key, value in whole.items()):
                self._at = end
                yield whole
                return
        rest: dict[str, Any] = {}
        for _ in self._entries("}"):
            key = str(self._value())
            self._take(":")
            name = key if f"{self._given}.".startswith(f"{key}.") else ANY_KEY
            if self._peek() != "[":
                value = self._value()
                if key in _SPLITS and isinstance(value, dict) and all(isinstance(v, list) for v in value.values()):
                    yield {name: {column: self._as_column(column, cells) for column, cells in value.items()}}
                elif self._is_record(key, value):
                    yield {name: value}
                else:
                    rest[key] = value
                continue
            for item in self._items():
                if key == "data" and isinstance(item, list):
                    # In pandas' `split` layout, the columns' names come first.
                    columns = rest.get("columns")
                    is_named = isinstance(columns, list) and len(columns) == len(item)
                    yield dict(zip(map(str, rest["columns"]), item, strict=True)) if is_named else item
                elif isinstance(item, dict) or key in _SPLITS:
                    yield {name: item}
                else:
                    rest.setdefault(key, []).append(item)
        if rest.keys() - {"columns", "index"}:
            yield {key: self._as_column(key, value) for key, value in rest.items()}

    def _is_record(self, key: str, value: Any) -> bool:
        if not isinstance(value, dict):
            return key.isdecimal()
        has_text = any(names_text(name, self._given) and isinstance(value[name], str) for name in value)
        return has_text or (key.isdecimal() and not all(map(str.isdecimal, value)))

    def _as_column(self, key: str, value: Any) -> Any:
        """A table may be saved by column: as a list of texts, or as the texts by row name, as pandas does."""
        if isinstance(value, dict) and value:
            by_row = all(map(str.isdecimal, value)) or (names_text(key, self._given or "text") and len(value) > 1)
            return [[cell] for cell in value.values()] if by_row else value
        cells = value if isinstance(value, list) else []
        texts = [cell for cell in cells if isinstance(cell, str)]
        return [[cell] for cell in cells] if prose_in(texts) > _WORD_LENGTH * len(set(texts)) else value

    def _items(self) -> Iterator[Any]:
        for _ in self._entries("]"):
            yield self._value()
            if self._is_new and (comma := _BEFORE_ITEM.match(self._text, self._at)):
                # The items up to the last one that starts alike are parsed at once. A cut inside one is not valid.
                self._is_new, cut = False, self._text.rfind(comma[0], comma.end())
                with suppress(ValueError):
                    items = from_json(f"[{self._text[self._at + 1 : cut]}]", cache_strings="keys") if cut > 0 else []
                    self._at = max(self._at, cut)
                    yield from items

    def _entries(self, closing: str) -> Iterator[None]:
        """Stop before each entry of the array or object that starts here."""
        self._at += 1
        if self._peek() != closing:
            yield
            while self._take("," + closing) == ",":
                yield
        else:
            self._at += 1

    def _take(self, marks: str) -> str:
        mark = self._peek()
        if not mark or mark not in marks:
            raise self._refusal(f"not valid JSON (expecting {' or '.join(map(repr, marks))})", self._at)
        self._at += 1
        return mark

    def _peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while (mark := self._text[self._at : self._at + 1]) in " \t\n\ufeff":
            if mark:
                self._at = _GAP.match(self._text, self._at).end()  # type: ignore[union-attr]
            elif not self._read_more():
                break
        return mark

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = _decode(self._text, self._at)
            except RecursionError:
                raise self._refusal("values are nested too deeply", self._at) from None
            except ValueError as error:
                if not (_is_cut_off(error) and self._read_more()):
                    problem = f"not valid JSON ({getattr(error, 'msg', 'a number is too long')})"
                    raise self._refusal(problem, getattr(error, "pos", self._at)) from None
            else:
                if end < len(self._text) - _NEAR_THE_END or not self._read_more():
                    self._at = end
                    return value

    def _read_more(self) -> bool:
        """Double what is unread, so that a long record is parsed only a few times."""
        more, wanted = [], len(self._text) - self._at
        for block in self._blocks:
            more.append(block)
            self._held += len(block)
            if self._held > limits.RECORD_BYTES:
                raise self._refusal(TOO_LONG, self._at)
            if (wanted := wanted - len(block)) < 0:
                break
        if more:
            self._lines_before += self._text.count("\n", 0, self._at) if "\n" in self._text else 0
            self._text, self._at, self._is_new = "".join([self._text[self._at :], *more]), 0, True
        return bool(more)

    def _refusal(self, problem: str, at: int) -> DataError:
        line = self._lines_before + self._text.count("\n", 0, at) + 1
        return DataError(f"{self._name}, line {line}: {problem}. Fix it, or save it as JSON Lines.")


def _is_cut_off(error: Exception) -> bool:
    return isinstance(error, json.JSONDecodeError) and (
        error.msg.startswith("Unterminated") or error.pos > len(error.doc) - _NEAR_THE_END
    )
