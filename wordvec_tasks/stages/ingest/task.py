"""Finding the sources, and reading a group of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NotRequired, TypedDict

from wordvec_tasks.compute.threads import spread
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.core.statistics import Notice, SourceRecord
from wordvec_tasks.stages.ingest.listing import list_sources
from wordvec_tasks.stages.ingest.parts import cut_batches
from wordvec_tasks.stages.ingest.preview import Preview, preview_sources
from wordvec_tasks.stages.ingest.reader import Reader, Runs
from wordvec_tasks.stages.ingest.remote import download, find_download
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.ingest.snapshot import Snapshot
from wordvec_tasks.stages.ingest.sources import Group, Plan, group_sources
from wordvec_tasks.stages.ingest.writing import store_parts
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Keyed, Runtime, cached

_DOWNLOADS_AT_ONCE = 8


class GroupStatistics(TypedDict):
    sources: list[SourceRecord]
    documents: int
    repaired: int
    dropped: dict[str, int]
    skipped: list[Notice]
    ignored: list[Notice]
    downloads: NotRequired[list[str]]
    """The digests of the remote sources' copies, also of those that were skipped."""


def find_sources(runtime: Runtime, settings: IngestSettings, workspace: Path, not_corpus: Sequence[Path] = ()) -> Plan:
    """List and group the sources, reading none. `not_corpus` names word lists that may lie in a source folder."""
    sources, ignored = list_sources(settings, (workspace, runtime.store.root), not_corpus)
    return Plan(list(group_sources(sources)), ignored)


def ingest_sources(runtime: Runtime, group: Group, settings: IngestSettings) -> Artifact[GroupStatistics]:
    """The group's documents, as parts whose names sort in corpus order."""
    remote = [source for source in group.sources if source.remote]
    copies = iter(spread(lambda source: download(runtime.store, source), remote, _DOWNLOADS_AT_ONCE))
    snapshot = Snapshot(group.sources, [str(next(copies)) if s.remote else s.location for s in group.sources])
    snapshot.digest(runtime.store)
    made = _read_group(runtime, _by_content(snapshot), settings.without("sources"))
    listed = zip(group.sources, snapshot.digests, strict=True)
    return replace(made, stats=made.stats | {"downloads": [sha for source, sha in listed if source.remote and sha]})


def find_cached(runtime: Runtime, group: Group, settings: IngestSettings) -> Artifact | None:
    """What `ingest_sources` would find in the store. Downloads and writes nothing."""
    paths = [find_download(runtime.store, source) if source.remote else source.location for source in group.sources]
    if None in paths or not runtime.store.records.exists():
        return None
    snapshot = Snapshot(group.sources, list(map(str, paths)))
    snapshot.digest(runtime.store, remember=False)
    return runtime.store.find(_read_group.key(_by_content(snapshot), settings.without("sources")))


def preview(runtime: Runtime, group: Group, settings: IngestSettings) -> list[Preview]:
    """How each source would be read, judged by its start."""
    copies = (source.remote and find_download(runtime.store, source) for source in group.sources)
    sources = (
        source._replace(location=str(copy), remote=False) if copy else source
        for source, copy in zip(group.sources, copies, strict=True)
    )
    return list(preview_sources(sources, settings))


def _by_content(snapshot: Snapshot) -> Keyed[Snapshot]:
    """Where the files lie does not matter."""
    return Keyed(snapshot, [[(source.name, source.named) for source in snapshot.sources], snapshot.digests])


@cached
def _read_group(runtime: Runtime, sources: Keyed[Snapshot], settings: IngestSettings) -> Artifact[GroupStatistics]:
    snapshot = sources.value
    runtime.store.scratch.mkdir(parents=True, exist_ok=True)
    reader = Reader(settings, runtime.store.scratch)
    try:
        parts = store_parts(cut_batches(_runs(reader, snapshot)), runtime)
    except DataError:
        # A file that is being written looks damaged, but is worth another try.
        snapshot.check()
        raise
    snapshot.check()
    stored = [part for part in parts if part.files]
    built = sum(part.built for part in stored)
    files = {f"{number:05}": part["part"] for number, part in enumerate(stored)}
    stats = _stats(reader, snapshot, empty=sum(part.stats["empty"] for part in parts))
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


def _stats(reader: Reader, snapshot: Snapshot, empty: int) -> GroupStatistics:
    digests = dict(zip(snapshot.sources, snapshot.digests, strict=True))
    dropped = Counter(empty=empty)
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
    }
