"""Reading a group of files in full, and the account of what was read."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict

from wordvec_tasks.core.errors import DataError
from wordvec_tasks.core.statistics import Notice, SourceRecord
from wordvec_tasks.stages.ingest.parts import cut_batches
from wordvec_tasks.stages.ingest.reader import Reader, Runs
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.ingest.snapshot import Snapshot
from wordvec_tasks.stages.ingest.sources import Source
from wordvec_tasks.stages.ingest.writing import PartStatistics, store_parts
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Runtime


class GroupStatistics(TypedDict):
    sources: list[SourceRecord]
    documents: int
    repaired: int
    dropped: dict[str, int]
    skipped: list[Notice]
    ignored: list[Notice]
    parts: list[PartStatistics]
    """Those of a single file that can be read on once it has grown; otherwise none."""
    downloads: NotRequired[list[str]]
    """The digests of the remote sources' copies, also of those that were skipped."""


def read_in_full(runtime: Runtime, snapshot: Snapshot, settings: IngestSettings) -> Artifact[GroupStatistics]:
    reader = Reader(settings, runtime.store.scratch)
    try:
        parts = store_parts(cut_batches(_runs(reader, snapshot)), runtime)
    except DataError:
        # A file that is being written looks damaged, but is worth another try.
        snapshot.check(looked_damaged=True)
        raise
    snapshot.check(looked_damaged=len(reader.skipped) > sum(len(reading.skipped) for reading in reader.readings))
    digests = dict(zip(snapshot.sources, snapshot.digests, strict=True))
    return group_artifact(parts, statistics_of(reader, digests, [part.stats for part in parts]))


def group_artifact(parts: Sequence[Artifact], stats: GroupStatistics) -> Artifact[GroupStatistics]:
    stored = [part for part in parts if part.files]
    built = sum(part.built for part in stored)
    files = {f"{number:05}": part["part"] for number, part in enumerate(stored)}
    return Artifact(files, stats, built=built, cached=len(stored) - built)


def _runs(reader: Reader, snapshot: Snapshot) -> Runs:
    for index, source in enumerate(snapshot.sources):
        try:
            file = snapshot.open(index)
        except DataError as error:
            reader.give_up(source, source.name, error)
            continue
        with file:
            yield from reader.read(source, file)


def statistics_of(reader: Reader, digests: Mapping[Source, str | None], parts: list[PartStatistics]) -> GroupStatistics:
    dropped = Counter(empty=sum(part["empty"] for part in parts))
    sources = []
    for reading in reader.readings:
        if reading.dropped:
            dropped.update(reading.dropped)
        sources.append(
            SourceRecord(
                name=reading.name,
                sha256=digests[reading.source],
                bytes=reading.size,
                format=reading.format,
                encoding=reading.encoding,
                document=reading.document,
                text_field=reading.text_field,
                documents=reading.documents,
            )
        )
    return {
        "sources": sources,
        "documents": sum(reading.documents for reading in reader.readings),
        "repaired": sum(reading.repaired for reading in reader.readings),
        "dropped": dict(sorted((+dropped).items())),
        "skipped": reader.skipped,
        "ignored": reader.ignored,
        "parts": parts if len(digests) == len(reader.readings) == 1 and reader.readings[0].resumable else [],
    }
