"""The ingest stage: finding the sources, and the Prefect task that reads a group of them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wordvec_tasks.compute.threads import spread
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.stage import Runtime, stage_task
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
from wordvec_tasks.store.keys import Recipe

RECIPE = Recipe("ingest", ("chardet", "ftfy", "ijson", "pydantic-core"), uses=("preprocess",))

_DOWNLOADS_AT_ONCE = 8


def find_sources(runtime: Runtime, settings: IngestSettings, workspace: Path, not_corpus: Sequence[Path] = ()) -> Plan:
    """List and group the sources, reading none. `not_corpus` names word lists that may lie in a source folder."""
    sources, ignored = list_sources(settings, (workspace, runtime.store.root), not_corpus)
    return Plan(list(group_sources(sources)), ignored)


@stage_task
def ingest_sources(runtime: Runtime, group: Group, settings: IngestSettings) -> Artifact:
    """The group's documents, as parts whose names sort in corpus order."""
    remote = [source for source in group.sources if source.remote]
    copies = iter(spread(lambda source: download(runtime.store, source), remote, _DOWNLOADS_AT_ONCE))
    snapshot = Snapshot(group.sources, [str(next(copies)) if s.remote else s.location for s in group.sources])
    snapshot.digest(runtime.store)
    return runtime.store.cached(_key(snapshot, settings), lambda: _build(runtime, snapshot, settings))


def find_cached(runtime: Runtime, group: Group, settings: IngestSettings) -> Artifact | None:
    """What `ingest_sources` would find in the store. Downloads and writes nothing."""
    paths = [find_download(runtime.store, source) if source.remote else source.location for source in group.sources]
    if None in paths or not runtime.store.records.exists():
        return None
    snapshot = Snapshot(group.sources, list(map(str, paths)))
    snapshot.digest(runtime.store, remember=False)
    return runtime.store.find(_key(snapshot, settings))


def preview(runtime: Runtime, group: Group, settings: IngestSettings) -> list[Preview]:
    """How each source would be read, judged by its start."""
    copies = (source.remote and find_download(runtime.store, source) for source in group.sources)
    sources = (
        source._replace(location=str(copy), remote=False) if copy else source
        for source, copy in zip(group.sources, copies, strict=True)
    )
    return list(preview_sources(sources, settings))


def _key(snapshot: Snapshot, settings: IngestSettings) -> str:
    names = [(source.name, source.named) for source in snapshot.sources]
    return RECIPE.key("group", names, snapshot.digests, settings.model_dump(mode="json", exclude={"sources"}))


def _build(runtime: Runtime, snapshot: Snapshot, settings: IngestSettings) -> Artifact:
    runtime.store.scratch.mkdir(parents=True, exist_ok=True)
    reader = Reader(settings, runtime.store.scratch)
    try:
        parts = store_parts(cut_batches(_runs(reader, snapshot)), runtime.store, RECIPE, runtime.workers)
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


def _stats(reader: Reader, snapshot: Snapshot, empty: int) -> dict[str, Any]:
    digests = dict(zip(snapshot.sources, snapshot.digests, strict=True))
    dropped = Counter(empty=empty)
    sources = []
    for reading in reader.readings:
        if reading.dropped:
            dropped.update(reading.dropped)
        found = {key: getattr(reading, key) for key in ("format", "encoding", "document", "text_field", "documents")}
        sources.append({"name": reading.name, "sha256": digests[reading.source], "bytes": reading.size, **found})
    return {
        "sources": sources,
        "documents": sum(reading.documents for reading in reader.readings),
        "repaired": sum(reading.repaired for reading in reader.readings),
        "dropped": dict(sorted((+dropped).items())),
        "skipped": reader.skipped,
        "ignored": reader.ignored,
    }
