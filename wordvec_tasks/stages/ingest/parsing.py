"""The steps from one file to rows of text: decode it, parse its format, take out the markup, and cut long documents."""

from collections.abc import Iterable, Iterator
from typing import IO

from wordvec_tasks.core.decoding import BLOCK_BYTES, DAMAGED, Decoder
from wordvec_tasks.stages.ingest import limits
from wordvec_tasks.stages.ingest.annotated import read_conllu, read_subtitles
from wordvec_tasks.stages.ingest.columnar import read_columnar
from wordvec_tasks.stages.ingest.delimited import read_delimited
from wordvec_tasks.stages.ingest.formats import format_of, with_first_record
from wordvec_tasks.stages.ingest.gutenberg import without_gutenberg
from wordvec_tasks.stages.ingest.json_records import JsonFile, json_lines
from wordvec_tasks.stages.ingest.markup import clean_cells, clean_lines
from wordvec_tasks.stages.ingest.pages import read_html, read_xml
from wordvec_tasks.stages.ingest.plain import read_plain
from wordvec_tasks.stages.ingest.reading import Reading
from wordvec_tasks.stages.ingest.records import read_records
from wordvec_tasks.stages.ingest.rows import cut_rows
from wordvec_tasks.stages.ingest.streams import END, look_ahead, unix_line_ends, whole_pieces
from wordvec_tasks.stages.ingest.unpacking import Member, Unpacker, suffix_of

_DAMAGED = DAMAGED.encode()
_ADVICE = 'Set ingest.encoding (such as "gb18030" or "cp1252"), and ingest.on_error = "skip" to lose only damaged lines'


def read_columns(member: Member, reading: Reading, unpacker: Unpacker) -> Iterator[bytes]:
    """A Parquet or Arrow file."""
    with unpacker.seekable(member) as file:
        yield from _rows(_cells(read_columnar(file, reading, unpacker.charge), reading), reading)


def read_text_file(file: IO[bytes], reading: Reading) -> Iterator[bytes]:
    """A file of any other format."""
    settings = reading.settings
    on_damage = (lambda line, problem: reading.note(f"line {line}", problem)) if settings.on_error == "skip" else None
    decoder = Decoder(reading.name, settings.encoding or reading.source.encoding, advice=_ADVICE, on_damage=on_damage)
    head, blocks = look_ahead(unix_line_ends(decoder.blocks(file)), BLOCK_BYTES)
    start, blocks = with_first_record(head, blocks)
    reading.encoding = decoder.encoding
    reading.format = format_of(start, suffix_of(reading.name), settings)
    if reading.format in ("text", "markdown"):
        runs = _plain(blocks, reading)
    elif reading.format in ("csv", "tsv", "json", "jsonl"):
        runs = _cells(_undamaged(_records(head, blocks, reading), END, reading), reading)
    else:
        runs = _marked_up(head, blocks, reading)
    yield from _rows(runs, reading)
    reading.encoding, reading.repaired = decoder.encoding, decoder.repaired


def _plain(blocks: Iterator[bytes], reading: Reading) -> Iterator[bytes]:
    blocks = _undamaged(blocks, b"\n", reading)
    if reading.settings.markup != "keep":
        blocks = clean_lines(blocks, reading)
    return read_plain(*look_ahead(blocks, BLOCK_BYTES), reading)


def _records(head: bytes, blocks: Iterator[bytes], reading: Reading) -> Iterator[bytes]:
    if reading.format in ("csv", "tsv"):
        return read_delimited(head, blocks, reading)
    records = json_lines(blocks, reading) if reading.format == "jsonl" else iter(JsonFile(blocks, reading))
    return read_records(records, reading)


def _marked_up(head: bytes, blocks: Iterator[bytes], reading: Reading) -> Iterator[bytes]:
    """A format whose own structure says where a paragraph, a cue or a sentence ends."""
    if reading.format == "html":
        runs = without_gutenberg(read_html(blocks, reading), reading)
    elif reading.format == "xml":
        runs = clean_cells(read_xml(head, blocks, reading), reading)
    elif reading.format == "subtitles":
        runs = clean_cells(read_subtitles(head, blocks, reading), reading)
    else:
        runs = read_conllu(blocks, reading)
    runs = _undamaged(runs, END, reading)
    reading.document = "paragraph" if reading.settings.document == "auto" else reading.settings.document
    if reading.document == "file":
        yield from (run.replace(END, b"\n") for run in runs)
        yield END
    else:
        yield from (run.replace(b"\n", END) for run in runs) if reading.document == "line" else runs


def _cells(runs: Iterator[bytes], reading: Reading) -> Iterator[bytes]:
    return clean_cells(runs, reading) if reading.settings.markup != "keep" else runs


def _undamaged(runs: Iterator[bytes], separator: bytes, reading: Reading) -> Iterator[bytes]:
    """Without the lines or documents in which the decoder found a bad byte."""
    return runs if reading.settings.on_error == "fail" else _without_damage(runs, separator, reading)


def _without_damage(runs: Iterator[bytes], separator: bytes, reading: Reading) -> Iterator[bytes]:
    for piece in whole_pieces(runs, separator, limits.ROW_BYTES):
        if reading.skipped and _DAMAGED in piece:
            kept = [unit for unit in piece.split(separator) if _DAMAGED not in unit]
            reading.dropped["bad_record"] += piece.count(separator) + 1 - len(kept)
            piece = separator.join(kept) + (separator if kept and kept[-1] and not piece.endswith(kept[-1]) else b"")
        yield piece


def _rows(runs: Iterable[bytes], reading: Reading) -> Iterator[bytes]:
    def count() -> None:
        reading.dropped["long_token"] += 1
        reading.note("", f"a token of over {limits.ROW_BYTES >> 11} KiB was dropped")

    return cut_rows(runs, reading.name, count)
