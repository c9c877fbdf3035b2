"""Finding the sources, and reading a group of them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wordvec_tasks.compute.threads import spread
from wordvec_tasks.core.errors import TransientError
from wordvec_tasks.stages.ingest.groups import GroupStatistics, read_in_full
from wordvec_tasks.stages.ingest.growth import read_on
from wordvec_tasks.stages.ingest.listing import list_sources
from wordvec_tasks.stages.ingest.preview import Preview, preview_sources
from wordvec_tasks.stages.ingest.remote import download, find_download
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.ingest.snapshot import Snapshot, UnfinishedRecordError
from wordvec_tasks.stages.ingest.sources import Group, Plan, group_sources
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Keyed, Runtime, cached

_DOWNLOADS_AT_ONCE = 8


def find_sources(runtime: Runtime, settings: IngestSettings, workspace: Path, not_corpus: Sequence[Path] = ()) -> Plan:
    """List and group the sources, reading none. `not_corpus` names word lists that may lie in a source folder."""
    sources, ignored = list_sources(settings, (workspace, runtime.store.root), not_corpus)
    return Plan(list(group_sources(sources)), ignored)


def ingest_sources(runtime: Runtime, group: Group, settings: IngestSettings) -> Artifact[GroupStatistics]:
    """The group's documents, as parts whose names sort in corpus order."""
    remote = [source for source in group.sources if source.remote]
    copies = iter(spread(lambda source: download(runtime.store, source, settings), remote, _DOWNLOADS_AT_ONCE))
    snapshot = Snapshot(group.sources, [str(next(copies)) if s.remote else s.location for s in group.sources])
    snapshot.digest(runtime.store)
    made = None
    try:
        while made is None:
            with suppress(UnfinishedRecordError):
                made = _read_group(runtime, _by_content(snapshot), settings.without("sources", "query"))
    except TransientError:
        # If the file was a log that started afresh, the retry must see that it only grew.
        snapshot.note_read(runtime.store)
        raise
    snapshot.note_read(runtime.store)
    listed = zip(group.sources, snapshot.digests, strict=True)
    return replace(made, stats=made.stats | {"downloads": [sha for source, sha in listed if source.remote and sha]})


def find_cached(runtime: Runtime, group: Group, settings: IngestSettings) -> Artifact | None:
    """What `ingest_sources` would find in the store. Downloads and writes nothing."""
    paths = [find_download(runtime.store, source) if source.remote else source.location for source in group.sources]
    if None in paths or not runtime.store.records.exists():
        return None
    snapshot = Snapshot(group.sources, list(map(str, paths)))
    snapshot.digest(runtime.store, remember=False)
    return runtime.store.find(_read_group.key(_by_content(snapshot), settings.without("sources", "query")))


def preview(runtime: Runtime, group: Group, settings: IngestSettings) -> list[Preview]:
    """How each source would be read, judged by its start."""
    copies = (source.remote and find_download(runtime.store, source) for source in group.sources)
    sources = (
        source._replace(location=str(copy), remote=False) if copy else source
        for source, copy in zip(group.sources, copies, strict=True)
    )
    return list(preview_sources(sources, settings))


def _by_content(snapshot: Snapshot, digests: Sequence[str | None] = ()) -> Keyed[Snapshot]:
    """Where the files lie does not matter."""
    names = [(source.name, source.named, source.encoding) for source in snapshot.sources]
    return Keyed(snapshot, [names, digests or snapshot.digests])


@cached
def _read_group(runtime: Runtime, sources: Keyed[Snapshot], settings: IngestSettings) -> Artifact[GroupStatistics]:
    snapshot = sources.value
    runtime.store.scratch.mkdir(parents=True, exist_ok=True)
    if len(snapshot.sources) == 1 and (before := snapshot.earlier.get(0)):
        earlier = runtime.store.find(_read_group.key(_by_content(snapshot, [before]), settings))
        if made := earlier and read_on(runtime, snapshot, settings, earlier):
            return made
    return read_in_full(runtime, snapshot, settings)
