"""List the sources, and read each group of them."""

import logging
import time

from wordvec_tasks.core.errors import StaleListingError
from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.stages.base.engine import BACKOFF_SECONDS, gather
from wordvec_tasks.stages.ingest.groups import GroupStatistics
from wordvec_tasks.stages.ingest.settings import IngestSettings, require_table_settings_used
from wordvec_tasks.stages.ingest.sources import Plan
from wordvec_tasks.stages.ingest.task import find_sources, ingest_sources
from wordvec_tasks.stages.preprocess.settings import PreprocessSettings
from wordvec_tasks.store.artifact import Artifact

log = logging.getLogger("wordvec")


def run(build: Build) -> list[Artifact]:
    return [Artifact({"documents": part}) for part in build.documents or _read_sources(build)]


def _read_sources(build: Build) -> list[str]:
    listing, groups = _list_and_read(build)
    found = [group.stats for group in groups]
    build.sources = [source for group in found for source in group["sources"]]
    require_table_settings_used(build.section(IngestSettings), ((s["name"], s["format"]) for s in build.sources))
    build.engine.files.update(digest for group in found for digest in group["downloads"])
    build.count_dropped(group["dropped"] for group in found)
    build.statistics |= {
        "documents": sum(group["documents"] for group in found),
        "repaired": sum(group["repaired"] for group in found),
        "ignored": [*listing.ignored, *(notice for group in found for notice in group["ignored"])],
        "skipped": [notice for group in found for notice in group["skipped"]],
    }
    if parts := [digest for group in groups for _, digest in sorted(group.files.items())]:
        return parts
    raise build.no_tokens()


def _list_and_read(build: Build, attempt: int = 0) -> tuple[Plan, list[Artifact[GroupStatistics]]]:
    engine, preprocess = build.engine, build.section(PreprocessSettings)
    settings = build.section(IngestSettings).for_tokenizer(preprocess.tokenizer)
    workspace, word_lists = build.workspace or build.runtime.store.root, preprocess.word_lists()
    listing = engine.call("list sources", find_sources, build.runtime, settings, workspace, word_lists)
    try:
        return listing, gather(
            [engine.submit(group.label, ingest_sources, group, settings) for group in listing.groups]
        )
    except StaleListingError as error:
        if attempt == engine.retries:
            raise
        log.warning("Listing the sources again after: %s", error)
    # The file may be on its way back, as when an editor saves it.
    time.sleep(BACKOFF_SECONDS[: attempt + 1][-1])
    return _list_and_read(build, attempt + 1)
