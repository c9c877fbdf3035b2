"""From a finished build to a checked release, and perhaps to `latest`."""

import time
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.core.urls import is_url, redact
from wordvec_tasks.query.opening import open_folder
from wordvec_tasks.query.release import Release
from wordvec_tasks.release.checks import Check, run_checks
from wordvec_tasks.release.manifest import REPORT, VOCABULARY, Manifest, release_id
from wordvec_tasks.release.mending import keep_spares
from wordvec_tasks.release.publish import drafting, relink
from wordvec_tasks.release.upkeep import collect_garbage
from wordvec_tasks.release.workspace import Status, Workspace
from wordvec_tasks.report.changes import Changes, diff
from wordvec_tasks.report.page import render_report
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.stage import RetriedTask
from wordvec_tasks.store.keys import digest_of
from wordvec_tasks.store.parquet import read_table

from .outcome import Outcome
from .pipeline import Pipeline


@RetriedTask
def publish_release(
    workspace: Workspace, built: Pipeline, inherited: int, scheduled: bool
) -> tuple[Outcome, Changes | None]:
    """The caller holds the workspace's lock. `inherited` is how many ids came from `vocabulary.extend`."""
    relink(workspace, set(built.files.values()))
    previous = _open_whole(workspace, workspace.latest_id())
    manifest = _manifest(built, previous, inherited)
    sources = _spellings(built.settings.ingest.sources)
    release = Release(manifest, lambda name: workspace.store.path(manifest.files[name]), "")
    comparable = previous if _same_sources(workspace, previous, sources) else None
    checks = run_checks(release, comparable, built.settings.checks)
    changes = diff(previous, release) if previous and previous.id != release.id else None

    if not (_open_whole(workspace, manifest.id) and (workspace.releases / manifest.id / REPORT).exists()):
        with drafting(workspace, manifest) as draft:
            (draft / REPORT).write_text(render_report(release, previous, checks, changes=changes), "utf-8")

    rolled_back = scheduled and workspace.status(manifest.id).rolled_back
    held = None
    if (latest := workspace.latest_id()) != manifest.id:
        held = _objection(manifest, previous, checks, rolled_back)
        if latest and previous is None:
            checks.append(Check("latest_is_readable", 0, 1, passed=False))
            held = f"the manifest of latest, {latest}, is damaged, so nothing could be checked against it"
    mirror = built.settings.publish.to
    cache = sorted(built.engine.files - set(manifest.files.values()))
    status = Status(
        time.time(), sources, mirror and _spellings([mirror])[1], cache, held, rolled_back, str(workspace.root)
    )
    keep_spares(workspace, manifest.id)
    workspace.set_status(manifest.id, status)
    if held is None:
        workspace.point_latest_at(manifest.id)
    stages: dict[str, Any] = {stage: built.engine.tallies[stage].summary() for stage in built.stages}
    extends = (manifest.id_mapping or {}).get("extends_previous")
    outcome = Outcome(manifest.id, stages, manifest.statistics, checks, latest, held, extends, comparable is not None)
    return outcome, changes


@RetriedTask
def mirror_latest(workspace: Workspace, settings: Settings) -> int:
    """Returns how many data files had to be uploaded."""
    from wordvec_tasks.release.mirror import Mirror  # fsspec is slow to import.

    return Mirror(str(settings.publish.to)).push(workspace.releases / workspace.resolve(None))


@RetriedTask
def remove_old_releases(workspace: Workspace, settings: Settings) -> list[str]:
    return collect_garbage(workspace, settings.publish.keep, settings.vocabulary.extend).removed


def _open_whole(workspace: Workspace, id: str | None) -> Release | None:
    with suppress(ReleaseError):
        return open_folder(workspace.releases / id) if id else None
    return None


def _manifest(built: Pipeline, previous: Release | None, inherited: int) -> Manifest:
    libraries = {"wordvec": version("wordvec"), "prefect": version("prefect")}
    for stage in built.stages:
        libraries |= import_module(f"wordvec_tasks.stages.{stage}.task").RECIPE.versions()
    return Manifest(
        id=release_id(built.files, built.settings.shaping()),
        stages=list(built.stages),
        settings=built.settings.model_dump(mode="json", exclude={"workspace"}),
        libraries=dict(sorted(libraries.items())),
        statistics=built.statistics,
        id_mapping=_id_mapping(built, previous, inherited) if VOCABULARY in built.files else None,
        files=built.files,
        sources=built.sources,
    )


def _id_mapping(built: Pipeline, previous: Release | None, inherited: int) -> dict[str, Any]:
    mapping = {"digest": built.statistics["vocabulary"]["mapping"], "inherited": inherited}
    if previous is None or previous.manifest.id_mapping is None:
        return mapping | {"previous": None, "extends_previous": None}
    words = read_table(built.engine.runtime.store.path(built.files[VOCABULARY]), ["word"])["word"]
    start = words[: previous.manifest.statistics["vocabulary"]["size"]].to_pylist()
    return mapping | {
        "previous": previous.id,
        "extends_previous": digest_of(start) == previous.manifest.id_mapping["digest"],
    }


def _spellings(locations: Sequence[str]) -> list[str]:
    """The list as it was given, and as absolute paths. A project may move, or be run from another folder."""
    absolute = [entry if is_url(entry) else str(Path(entry).expanduser().resolve()) for entry in locations]
    given = [entry if is_url(entry) else str(Path(entry)) for entry in locations]
    return ["\n".join(map(redact, entries)) for entries in (given, absolute)]


def _same_sources(workspace: Workspace, previous: Release | None, spellings: list[str]) -> bool:
    if previous is None:
        return False
    known = {*workspace.status(previous.id).sources, _spellings(previous.manifest.settings["ingest"]["sources"])[0]}
    return not known.isdisjoint(spellings)


def _objection(manifest: Manifest, previous: Release | None, checks: list[Check], rolled_back: bool) -> str | None:
    if failed := [str(check) for check in checks if not check.passed]:
        return "; ".join(failed)
    if previous and (lacking := [stage for stage in previous.manifest.stages if stage not in manifest.stages]):
        return f"it lacks stages that latest has ({', '.join(lacking)})"
    # Or the next tick would undo a rollback. A run by hand is taken to mean it.
    return "it was rolled back" if rolled_back else None
