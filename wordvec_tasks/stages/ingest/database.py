"""The rows of a query as JSON Lines, in an order that does not depend on the database."""

import codecs
import heapq
import math
import struct
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import IO

import orjson

from wordvec_tasks.core.errors import DataError, SettingsError
from wordvec_tasks.core.urls import redact
from wordvec_tasks.stages.ingest.drivers import select, sqlite_path
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.ingest.sources import Source

SORTED_AT_ONCE_BYTES = 64 << 20
MERGED_AT_ONCE = 64

_BYTES_PER_ROW = 64
"""What Python needs to hold a line in a list."""
_BUFFER_BYTES = 8192
"""Many runs are open at once, and Python 3.14 would give each 128 kB."""


def database_source(url: str, query: str | None) -> Source:
    if not (query and query.strip()):
        raise SettingsError(
            f"{redact(url)} is a database. Select its text in ingest.query, such as SELECT id, body FROM reviews."
        )
    path = sqlite_path(url)
    name = path.name if path else redact(url).partition("?")[0].rstrip("/").rpartition("/")[2].removeprefix("***@")
    return Source(f"{name or 'database'}/rows.jsonl", url, 0, named=True, remote=True, query=query)


def write_rows(source: Source, settings: IngestSettings, file: IO[bytes], scratch: Path | None) -> None:
    """Sorted by their numbers and dates first, so that rows with new ids come last and leave the rest in place."""

    def write() -> None:
        # The mark keeps `ingest.encoding` from being applied to this file.
        file.write(codecs.BOM_UTF8)
        with closing(select(source.location, source.query or "")) as rows:
            names = _distinct(next(rows))
            lines = _sorted((_line(names, row, source, settings) for row in rows), scratch)
            file.writelines(line.partition(b" ")[2] for line in lines)

    # PostgreSQL's driver needs an event loop of its own, and a notebook's thread already has one.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(write).result()


def _distinct(names: Iterable[object]) -> list[str]:
    """A join may give two columns one name."""
    distinct: list[str] = []
    for number, name in enumerate(map(str, names), 1):
        distinct.append(f"{name} ({number})" if name in distinct else name)
    return distinct


def _line(names: list[str], row: Sequence[object], source: Source, settings: IngestSettings) -> bytes:
    """The key to sort by, a space, and the record."""
    keys, record = [], {}
    for name, value in zip(names, row, strict=True):
        if isinstance(value, bytes):
            value = _decoded(value, settings.encoding)
            if value is None and settings.on_error == "skip":
                # The reader counts and lists a line that is not JSON.
                return b" a row whose bytes are not text\n"
            if value is None:
                raise DataError(
                    f"{redact(source.location)}: the column {name!r} holds bytes that are not "
                    f"{settings.encoding or 'UTF-8'} text. Leave it out of ingest.query, set ingest.encoding, or set "
                    'ingest.on_error = "skip".'
                )
        elif isinstance(value, date):
            keys.append(value.isoformat().encode())
        elif isinstance(value, int | float | Decimal) and not math.isnan(value):
            # The bytes of a float sort as its value does, unless it is negative. Any fixed order will do for those.
            keys.append(struct.pack(">d", float(value)).hex().encode())
        record[name] = value
    # The text field is chosen from the first rows, so those with blank cells must not gather there.
    blanks = sum(value is None or (isinstance(value, str) and not value.strip()) for value in record.values())
    line = orjson.dumps(record, default=str, option=orjson.OPT_PASSTHROUGH_DATETIME)
    return b"%s%04x %s\n" % (b"".join(keys), blanks, line)


def _decoded(value: bytes, encoding: str | None) -> str | None:
    try:
        return value.decode(encoding or "utf-8")
    except UnicodeError:
        return None


def _sorted(lines: Iterable[bytes], scratch: Path | None) -> Iterator[bytes]:
    """A merge sort through temporary files, so that memory does not grow with the table."""
    with ExitStack() as stack:
        levels: list[list[IO[bytes]]] = [[]]

        def spill(ordered: Iterable[bytes], level: int) -> None:
            run = stack.enter_context(tempfile.TemporaryFile(buffering=_BUFFER_BYTES, dir=scratch))
            run.writelines(ordered)
            run.seek(0)
            levels.extend([] for _ in range(len(levels), level + 1))
            levels[level].append(run)
            if len(levels[level]) == MERGED_AT_ONCE:
                spill(heapq.merge(*levels[level]), level + 1)
                while levels[level]:
                    levels[level].pop().close()

        held, size = [], 0
        for line in lines:
            held.append(line)
            size += len(line) + _BYTES_PER_ROW
            if size >= SORTED_AT_ONCE_BYTES:
                spill(sorted(held), 0)
                held, size = [], 0
        yield from heapq.merge(sorted(held), *(run for runs in levels for run in runs))
