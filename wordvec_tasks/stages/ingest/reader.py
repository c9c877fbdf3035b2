"""Sources of any format to one stream of documents, with an account of all that was left out."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from wordvec_tasks.core.decoding import BLOCK_BYTES, NotTextError
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.core.statistics import Notice
from wordvec_tasks.stages.ingest.parsing import read_columns, read_text_file
from wordvec_tasks.stages.ingest.reading import Reading, unquoted
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.ingest.sources import Exclusions, Source
from wordvec_tasks.stages.ingest.unpacking import Member, Unpacker

Runs = Iterator[tuple[Reading, bytes]]

_HELD_IN_MEMORY = 16 << 20


class Reader:
    """Reads sources one after another, with one file open at a time."""

    def __init__(self, settings: IngestSettings, scratch: Path | None = None) -> None:
        self.readings: list[Reading] = []
        self.skipped: list[Notice] = []
        self.ignored: list[Notice] = []
        self._settings = settings
        self._scratch = scratch
        self._exclusions = Exclusions(settings.exclude)

    def read(self, source: Source, file: IO[bytes]) -> Runs:
        """The source's text, cut into rows. If it may be skipped, none comes until all of it has been read."""
        for reading, runs in self.open(source, file):
            try:
                for run in _held_back(runs, self._scratch) if self._settings.on_error == "skip" else runs:
                    yield reading, run
            except DataError as error:
                self.give_up(source, reading.name, error)
            else:
                self.readings.append(reading)
                self.skipped += reading.skipped

    def open(self, source: Source, file: IO[bytes]) -> Iterator[tuple[Reading, Iterator[bytes]]]:
        """The file or each member of it, with its text still to be read."""
        return self._open(source, Member(source.name, source.size, file), Unpacker(source.name, self._scratch))

    def give_up(self, source: Source, name: str, error: DataError) -> None:
        """Note a source or a member that cannot be read, or raise the error if it may not be left out."""
        if isinstance(error, NotTextError) and not (source.named and name == source.name):
            self.ignored.append({"name": name, "reason": error.kind})
        elif self._settings.on_error == "skip":
            self.skipped.append({"name": name, "reason": unquoted(str(error).removeprefix(name).lstrip(":, "))})
        else:
            raise error

    def _open(self, source: Source, member: Member, unpacker: Unpacker) -> Iterator[tuple[Reading, Iterator[bytes]]]:
        try:
            kind = unpacker.kind_of(member)
            if kind in (None, "parquet", "arrow"):
                reading = Reading(member.name, member.size, source, self._settings, kind or "text")
                yield reading, read_columns(member, reading, unpacker) if kind else read_text_file(member.file, reading)
                return
            for inner in unpacker.open(member, kind):
                path = inner.name[len(member.name) + 1 :]
                if reason := path and self._exclusions.reason(path):
                    self.ignored.append({"name": inner.name, "reason": reason})
                else:
                    yield from self._open(source, inner, unpacker)
        except DataError as error:
            self.give_up(source, member.name, error)


def _held_back(runs: Iterator[bytes], scratch: Path | None) -> Iterator[bytes]:
    with tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY, dir=str(scratch) if scratch else None) as held:
        for run in runs:
            held.write(run)
        held.seek(0)
        while run := held.read(BLOCK_BYTES):
            yield run
