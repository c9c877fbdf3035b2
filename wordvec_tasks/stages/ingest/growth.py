"""Reading only the end of a file that has grown, with the very result of reading all of it.

A reader makes its choices from a file's start, and then takes one record at a time. So the start joined to the end
reads as the whole file would, without the middle. That short file is read twice, up to the old size and up to the new.
The first reading must give the last stored part again, which shows where that part starts. From there the second is
cut into parts as usual, and the difference between their counts is what the new records add.
"""

from collections.abc import Callable, Iterator
from typing import IO, Any

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stages.ingest import parts
from wordvec_tasks.stages.ingest.boundaries import Span, record_start
from wordvec_tasks.stages.ingest.groups import GroupStatistics, group_artifact, statistics_of
from wordvec_tasks.stages.ingest.reader import Reader, Runs
from wordvec_tasks.stages.ingest.reading import Reading
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.ingest.snapshot import Snapshot
from wordvec_tasks.stages.ingest.unpacking import is_packed
from wordvec_tasks.stages.ingest.writing import store_parts
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Runtime

HEAD_BYTES = 1 << 20
"""More than any reader looks at to choose a format, a layout or a text field."""

_FORMATS = ("text", "jsonl", "csv", "tsv")
_TRIES = 4


class _DiffersError(Exception):
    """The shortcut cannot be shown to give the same result."""


def read_on(
    runtime: Runtime, snapshot: Snapshot, settings: IngestSettings, earlier: Artifact[GroupStatistics]
) -> Artifact[GroupStatistics] | None:
    """`earlier` was made from the start of the snapshot's one file. None means that the file must be read in full."""
    try:
        return _read_on(runtime, snapshot, settings, earlier)
    except (_DiffersError, DataError):
        # Only a full reading knows the line of a fault.
        return None


def _read_on(
    runtime: Runtime, snapshot: Snapshot, settings: IngestSettings, earlier: Artifact[GroupStatistics]
) -> Artifact[GroupStatistics]:
    [source], stored = snapshot.sources, earlier.stats["parts"]
    _require(len(stored) > 1 and all(part["size"] <= parts.PART_BYTES for part in stored[-2:]))
    [record], (before_last, last) = earlier.stats["sources"], stored[-2:]
    with snapshot.open(0) as file:
        head = file.read(HEAD_BYTES)
    _require(record["format"] in _FORMATS and not is_packed(head) and b"\0" not in head[:512])

    def read(spans: list[Span], size: int) -> tuple[Reader, Runs]:
        reader = Reader(settings, runtime.store.scratch)
        return reader, _runs(reader, snapshot, spans, size)

    old, text, (start, (resume, _)) = _old_ending(snapshot, earlier.stats, read)
    part_start = len(text) - last["size"]
    # The cut before the last part was chosen among the bytes up to here, so these must not have changed.
    del text[part_start - before_last["size"] + parts.PART_BYTES :]
    new, runs = read([start, (resume, source.size)], source.size)
    added = store_parts(parts.cut_batches(_after(runs, text, part_start)), runtime)

    snapshot.check()
    _require(len(new.readings) == 1 and new.skipped == old.skipped and bool(added))
    for reading in old.readings[0], new.readings[0]:
        choices = ("format", "encoding", "document", "text_field")
        _require(reading.resumable and all(getattr(reading, name) == dict(record)[name] for name in choices))
    _require(_is_encoding_certain(head, new.readings[0], earlier.stats))

    old.readings[0].documents = sum(last["documents"])
    was = statistics_of(old, {old.readings[0].source: record["sha256"]}, [last])
    now = statistics_of(new, {source: snapshot.digests[0]}, [part.stats for part in added])
    stats: GroupStatistics = _changed_alike(earlier.stats | {"parts": []}, was | {"parts": []}, now | {"parts": []})
    stats["dropped"] = {reason: count for reason, count in sorted(stats["dropped"].items()) if count}
    stats["parts"] = [*stored[:-1], *now["parts"]]
    files = [digest for _, digest in sorted(earlier.files.items())]
    kept = [Artifact({"part": digest}, built=0) for digest in (files[:-1] if any(last["documents"]) else files)]
    return group_artifact([*kept, *added], stats)


def _old_ending(
    snapshot: Snapshot, stats: GroupStatistics, read: Callable[[list[Span], int], tuple[Reader, Runs]]
) -> tuple[Reader, bytearray, list[Span]]:
    """The file's start joined to enough of its old end to hold the last part: its reader, its text and its spans."""
    [record], last = stats["sources"], stats["parts"][-1]["size"]
    size, quoted = record["bytes"], record["format"] in ("csv", "tsv")
    # The margin covers a comment or a tag that starts some lines before the last part.
    length = int(1.1 * last * size / sum(part["size"] for part in stats["parts"])) + HEAD_BYTES
    for _ in range(_TRIES):
        # The short file is read twice, which must cost less than reading the whole one once.
        _require(2 * (HEAD_BYTES + length) < size)
        with snapshot.open(0) as file:
            spans = _spans(file, size, length, quoted)
        reader, runs = read(spans, size)
        text = bytearray()
        for _, run in runs:
            text += run
            _require(len(text) < 4 * parts.PART_BYTES + 2 * HEAD_BYTES)
        _require(len(reader.readings) == 1)
        if parts.digest_of_text(memoryview(text)[-last:]) == stats["parts"][-1]["digest"]:
            return reader, text, spans
        length *= 2
    raise _DiffersError


def _spans(file: IO[bytes], size: int, length: int, quoted: bool) -> list[Span]:
    head_end = record_start(file, HEAD_BYTES, 0, quoted=quoted)
    resume = record_start(file, size - length, size, quoted=quoted)
    if head_end is None or resume is None or not head_end < resume < size:
        raise _DiffersError
    return [(0, head_end), (resume, size)]


def _runs(reader: Reader, snapshot: Snapshot, spans: list[Span], size: int) -> Runs:
    with snapshot.open(0, spans) as file:
        yield from reader.read(snapshot.sources[0]._replace(size=size), file)


def _after(runs: Runs, expected: bytearray, start: int) -> Iterator[tuple[Reading, bytes]]:
    """The text from `start` on. It must begin as `expected` does, and be longer."""
    place = 0
    for reading, run in runs:
        _require(run.startswith(expected[place : place + len(run)]))
        if place + len(run) > start:
            yield reading, run[max(0, start - place) :]
        place += len(run)
    _require(place > len(expected))


def _is_encoding_certain(head: bytes, reading: Reading, earlier: GroupStatistics) -> bool:
    """The encoding is judged where the text first leaves ASCII, which may be in the middle that was not read."""
    is_judged_in_head = len(head) - len(head.decode("ascii", "ignore")) > HEAD_BYTES // 8
    is_sound_utf8 = reading.encoding == "utf-8" and not (reading.repaired or earlier["repaired"])
    return bool(reading.settings.encoding) or is_judged_in_head or is_sound_utf8


def _changed_alike(whole: Any, was: Any, now: Any) -> Any:
    """The JSON value `whole`, changed as `was` has changed to `now`."""
    if was == now:
        return whole
    if isinstance(now, int):
        return whole + now - was
    if isinstance(now, dict):
        return {key: _changed_alike(*(d.get(key, 0) for d in (whole, was, now))) for key in whole | was | now}
    if isinstance(now, list) and len(whole) == len(was) == len(now):
        return list(map(_changed_alike, whole, was, now))
    _require(whole == was)
    return now


def _require(holds: bool) -> None:
    if not holds:
        raise _DiffersError
