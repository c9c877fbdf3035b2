"""A look at the start of each source, for a dry run."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest.documents import open_source
from wordvec_tasks.stages.ingest.reader import Reader
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.ingest.sources import Source
from wordvec_tasks.stages.ingest.streams import END, MORE

_DOCUMENTS = 3
_CHARACTERS = 500


@dataclass(frozen=True)
class Preview:
    name: str
    format: str
    """`ignored` or `skipped` for what would not be read."""
    encoding: str | None = None
    """Judged by the start: a file that begins in plain ASCII shows as UTF-8."""
    document: str | None = None
    text_field: str | None = None
    documents: tuple[str, ...] = ()
    """The beginnings of the first few."""
    reason: str | None = None
    """Why it would be ignored or skipped."""


def preview_sources(sources: Iterable[Source], settings: IngestSettings) -> Iterator[Preview]:
    reader = Reader(settings)
    for source in sources:
        try:
            opening = open_source(source, settings)
        except DataError as error:
            reader.give_up(source, source.name, error)
            continue
        with opening as file:
            for found, runs in reader.open(source, file):
                try:
                    first = _first_documents(runs)
                except DataError as error:
                    reader.give_up(source, found.name, error)
                else:
                    yield Preview(found.name, found.format, found.encoding, found.document, found.text_field, first)
    for fate, notices in (("ignored", reader.ignored), ("skipped", reader.skipped)):
        yield from (Preview(notice["name"], fate, reason=notice["reason"]) for notice in notices)


def _first_documents(runs: Iterator[bytes]) -> tuple[str, ...]:
    rows = (row.decode() for row in next(runs, b"").partition(MORE)[0].split(END, 1000)[:1000])
    return tuple(row[:_CHARACTERS] for row in rows if row.strip())[:_DOCUMENTS]
