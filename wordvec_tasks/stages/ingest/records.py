"""Records, which may be nested, to documents."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from wordvec_tasks.core.decoding import BLOCK_BYTES
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest.fields import (
    ANY_KEY,
    SAMPLE_RECORDS,
    choose_field,
    has_label_column,
    is_given,
    missing_field,
    names_text,
    prose_in,
)
from wordvec_tasks.stages.ingest.reading import Reading
from wordvec_tasks.stages.ingest.streams import END

_SAMPLE_CHARACTERS = 1 << 20


def read_records(records: Iterator[Any], reading: Reading) -> Iterator[bytes]:
    """The text of records, which may be nested."""
    try:
        yield from _read_records(records, reading)
    except RecursionError:
        raise DataError(f"{reading.name}: values are nested too deeply. Save the texts as flat records.") from None


def _read_records(records: Iterator[Any], reading: Reading) -> Iterator[bytes]:
    first, samples = _sample(records)
    if not first:
        return
    if _are_rows(first):
        records = (_numbered(row) if isinstance(row, list) else row for row in chain(first, records))
        first, samples = _sample(records)
    # A field that was asked for may first appear after the sample.
    given = reading.settings.text_field
    late = given and not any(is_given(name, given) for name in samples)
    field = given if given and late else choose_field(samples, reading)
    reading.text_field = field or None
    finder = _TextFinder(field, first, reading)
    run: list[bytes] = []
    size, seen = 0, False
    for record in chain(first, records):
        if type(record) is dict and type(text := record.get(field)) is str:
            try:
                cell = text.encode()
            except UnicodeEncodeError:
                cell = _encoded(text, reading)
        elif texts := finder.texts_of(record):
            cell = END.join(_encoded(text, reading) for text in texts)
        else:
            reading.dropped["no_text_field"] += 1
            continue
        run.append(cell)
        if (size := size + len(cell) + 1) >= BLOCK_BYTES:
            yield END.join([*run, b""])
            run, size, seen = [], 0, True
    if not (seen or run):
        raise missing_field(reading, samples)
    yield END.join([*run, b""])


class _TextFinder:
    """Looks into the records whose text is not a plain string under the field. It may have moved to another key."""

    def __init__(self, field: str, first: list[Any], reading: Reading) -> None:
        self._field, self._first, self._reading = field, first, reading
        self._beside_text: set[str] | None = None
        self._unread: Counter[str] = Counter()

    def texts_of(self, record: Any) -> list[str]:
        """The field's texts, else the text under another usual name. Prose under an unknown name is refused."""
        texts = [text for name, text in _leaves(record) if name == self._field]
        if any(texts) or self._reading.settings.text_field:
            return texts
        if self._beside_text is None:
            names = [{name for name, _ in _leaves(record)} for record in self._first]
            self._beside_text = set().union(*(found for found in names if self._field in found))
        is_inside = self._field.startswith(ANY_KEY)
        leaves = [leaf for leaf in _leaves(record) if leaf[0].startswith(ANY_KEY) == is_inside]
        new = [(name, text) for name, text in leaves if name not in self._beside_text]
        parent = self._field.rpartition(".")[0]
        usual = [text for name, text in new if names_text(name.removeprefix(f"{parent}."), None)]
        if len(usual) == 1:
            return usual
        if not texts and (prose := [(len(text), name) for name, text in new if prose_in([text])]):
            self._reading.resumable = False
            self._unread[name := max(prose)[1]] += 1
            # One such record may only describe the file.
            if self._unread[name] == 2:
                problem = f"some records have no {self._field!r}, but have text in {name!r}"
                if self._reading.settings.on_error == "fail":
                    raise DataError(
                        f"{self._reading.name}: {problem}. Give the text one key in all records, "
                        "or name the one to read in ingest.text_field."
                    )
                self._reading.note("", problem)
        return texts


def _encoded(text: str, reading: Reading) -> bytes:
    """A text that was cut to a length may end in half an emoji."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        reading.dropped["half_character"] += 1
        return text.encode(errors="ignore")


def _are_rows(first: list[Any]) -> bool:
    """Lists of strings are texts that are split into words, unless they are rows such as [label, text]."""
    is_even = all(isinstance(row, list) and len(row) == len(first[0]) and all(map(_is_text, row)) for row in first)
    return is_even and len(first) > 1 and has_label_column(first)


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _numbered(row: list[Any]) -> dict[str, Any]:
    """A row's columns go by their number from 1."""
    return {str(number): cell for number, cell in enumerate(row, 1)}


def _sample(records: Iterator[Any]) -> tuple[list[Any], dict[str, list[str]]]:
    first, length = [], 0
    samples: dict[str, list[str]] = {}
    for record in records:
        first.append(record)
        for name, text in _leaves(record):
            samples.setdefault(name, []).append(text)
            length += len(name) + len(text)
        if len(first) >= SAMPLE_RECORDS or length > _SAMPLE_CHARACTERS:
            break
    return first, samples


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each value as text, under its dotted name. A list of strings is one text, already split into words."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        if all(map(_is_text, value)):
            yield name, " ".join(value)
        elif any(type(item) in (int, float, bool) and item == item for item in value) and any(map(_is_text, value)):
            yield from _leaves(_numbered(value), name)
        else:
            for number, item in enumerate(value, 1):
                yield from _leaves(item, name if name or isinstance(item, dict | list) else str(number))
    elif isinstance(value, bytes):
        with suppress(UnicodeDecodeError):
            yield name, value.decode()
    else:
        # pandas writes a missing value as NaN, which differs from itself.
        yield name, "" if value is None or value != value else str(value)
