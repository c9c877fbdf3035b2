"""Sources of any format to one stream of documents, with an account of all that was left out."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from wordvec_tasks.core.decoding import BLOCK_BYTES, Decoder, NotTextError
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.core.statistics import Notice
from wordvec_tasks.stages.ingest.columnar import read_parquet
from wordvec_tasks.stages.ingest.delimited import read_delimited
from wordvec_tasks.stages.ingest.fields import names_text, read_records
from wordvec_tasks.stages.ingest.json_records import JsonFile, begins_as_json, json_lines, starts_with_record
from wordvec_tasks.stages.ingest.plain import read_plain
from wordvec_tasks.stages.ingest.reading import Reading
from wordvec_tasks.stages.ingest.rows import cut_rows
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.ingest.sources import Exclusions, Source
from wordvec_tasks.stages.ingest.streams import END, MORE, look_ahead, unix_line_ends
from wordvec_tasks.stages.ingest.unpacking import Member, Unpacker, suffix_of
from wordvec_tasks.stages.preprocess.cleaning import SUSPECT, repair

Runs = Iterator[tuple[Reading, bytes]]

_FORMATS = {"csv": "csv", "tsv": "tsv", "tab": "tsv", "json": "json", "jsonl": "jsonl", "ndjson": "jsonl"}
_HELD_IN_MEMORY = 16 << 20
_ROW_END = re.compile(b"([%s])" % (END + MORE))
_ARRAY_OF_OBJECTS = re.compile(rb'\s*\[\s*\{\s*"')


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
            self.skipped.append({"name": name, "reason": str(error).removeprefix(name).lstrip(":, ")})
        else:
            raise error

    def _open(self, source: Source, member: Member, unpacker: Unpacker) -> Iterator[tuple[Reading, Iterator[bytes]]]:
        try:
            kind = unpacker.kind_of(member)
            if kind in (None, "parquet"):
                reading = Reading(member.name, member.size, source, self._settings)
                yield reading, _parquet(member, reading, unpacker) if kind else _text(member.file, reading)
                return
            for inner in unpacker.open(member, kind):
                path = inner.name[len(member.name) + 1 :]
                if reason := path and self._exclusions.reason(path):
                    self.ignored.append({"name": inner.name, "reason": reason})
                else:
                    yield from self._open(source, inner, unpacker)
        except DataError as error:
            self.give_up(source, member.name, error)


def _parquet(member: Member, reading: Reading, unpacker: Unpacker) -> Iterator[bytes]:
    with unpacker.seekable(member) as file:
        yield from cut_rows(read_parquet(file, reading, unpacker.charge), reading.name)


def _text(file: IO[bytes], reading: Reading) -> Iterator[bytes]:
    decoder = Decoder(reading.name, reading.settings.encoding, mend="Set ingest.encoding, or save the file as UTF-8")
    head, blocks = look_ahead(unix_line_ends(decoder.blocks(file)), BLOCK_BYTES)
    reading.encoding = decoder.encoding
    reading.format = _format_of(head, reading)
    for run in cut_rows(_parse(head, blocks, reading), reading.name):
        yield _repaired(run, reading) if decoder.encoding == "cp1252" and not decoder.given else run
    reading.encoding = decoder.encoding


def _parse(head: bytes, blocks: Iterator[bytes], reading: Reading) -> Iterator[bytes]:
    if reading.format == "text":
        yield from read_plain(head, blocks, reading)
    elif reading.format == "jsonl":
        yield from read_records(json_lines(blocks, reading), reading)
    elif reading.format == "json":
        yield from read_records(iter(JsonFile(blocks, reading)), reading) if head.strip() else ()
    else:
        yield from read_delimited(head, blocks, reading)


def _repaired(run: bytes, reading: Reading) -> bytes:
    """UTF-8 with one stray Windows byte is found to be cp1252, which garbles the rest of it."""
    # Arrow clears sound text many times faster than `repair` does.
    lines = pa.scalar(run.replace(END, b"\n").replace(MORE, b"\n"), pa.string())
    if not pc.match_substring_regex(lines, SUSPECT).as_py():
        return run
    pieces = _ROW_END.split(run)
    for place in range(0, len(pieces), 2):
        if not pieces[place].isascii():
            text, changed = repair(pieces[place].decode())
            pieces[place] = text.encode()
            reading.repaired += changed
    return b"".join(pieces)


def _format_of(head: bytes, reading: Reading) -> str:
    """By the suffix, except for the mislabellings that are common."""
    labelled = _FORMATS.get(suffix_of(reading.name))
    first, _, rest = head.lstrip().partition(b"\n")
    if labelled == "json":
        return "jsonl" if rest.strip() and starts_with_record(first) else "json"
    if labelled == "jsonl":
        return "json" if first.strip() in (b"[", b"{") or first.startswith(b"[{") else "jsonl"
    if labelled or reading.settings.document != "auto":
        return labelled or "text"
    if starts_with_record(first):
        return "jsonl"
    if _ARRAY_OF_OBJECTS.match(head) and begins_as_json(head):
        return "json"
    # A spreadsheet's "Unicode text" is TSV in a .txt file, and an export's URL may have no suffix. Prose has spaces.
    format, delimiter = ("tsv", "\t") if b"\t" in first or b" " in first else ("csv", ",")
    cells = first.decode(errors="ignore").split(delimiter)
    wanted = reading.settings.text_field or "text"
    return format if len(cells) > 1 and any(names_text(cell.strip('"'), wanted) for cell in cells) else "text"


def _held_back(runs: Iterator[bytes], scratch: Path | None) -> Iterator[bytes]:
    with tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY, dir=str(scratch) if scratch else None) as held:
        for run in runs:
            held.write(run)
        held.seek(0)
        while run := held.read(BLOCK_BYTES):
            yield run
