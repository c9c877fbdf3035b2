"""From a finished build to a checked release, and perhaps to `latest`."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.core.urls import absolute, is_url, redact
from wordvec_tasks.query.model import Model
from wordvec_tasks.release.check import Check
from wordvec_tasks.release.manifest import REPORT, IdMapping, Manifest
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.release.recording import manifest_of
from wordvec_tasks.report.changes import Changes, SourceChanges, diff, without_old_words
from wordvec_tasks.report.frequency import changed_ids
from wordvec_tasks.report.page import render_report
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.stages.graph import VOCABULARY
from wordvec_tasks.stages.pipeline import Pipeline
from wordvec_tasks.stages.vocabulary.settings import VocabularySettings
from wordvec_tasks.workspace.assembling import drafting, relink
from wordvec_tasks.workspace.figures import figures_of
from wordvec_tasks.workspace.garbage import collect_garbage
from wordvec_tasks.workspace.gates import baseline_of, run_checks
from wordvec_tasks.workspace.history import History
from wordvec_tasks.workspace.ledgers import enter_ids
from wordvec_tasks.workspace.mending import keep_spares
from wordvec_tasks.workspace.status import Status, read_status, write_note

_NAMES_SHOWN = 3
_MOST_HELD_IDS = 100_000


@dataclass(frozen=True)
class Verdict:
    release: str
    """The release's id."""
    checks: list[Check]
    previous: str | None
    """What was `latest` before the run."""
    held: str | None
    """Why the release did not become `latest`, if it did not."""
    extends_previous: bool | None
    """Whether every word of the previous release kept its id; None if there is nothing to compare."""
    same_sources: bool
    """Whether the checks compared the two: the workspace continues, or `ingest.sources` is the same."""
    sources_changed: str
    """Which sources differ from the previous release's, as a sentence; empty if none does."""

    def sentence(self) -> str:
        """What became of the release, for the terminal and the UI alike."""
        if not self.held:
            return f"Release {self.release} is {'still ' if self.release == self.previous else ''}latest."
        found = f"Release {self.release} is held. {self.held}. {self.sources_changed}".strip()
        return (
            f"{found} `latest` is unchanged. If the release is right, accept it with `wordvec promote {self.release}`."
        )


def publish_release(
    workspace: Workspace, built: Pipeline, settings: Settings, continues: bool, overrides_rollback: bool
) -> tuple[Verdict, Changes | None]:
    """The caller holds the workspace's lock. `continues` is whether the workspace has ever kept its ids."""
    relink(workspace, set(built.files.values()))
    history, latest = History(workspace), workspace.latest_id()
    previous = _readable(workspace, latest)
    manifest = manifest_of(built, settings)
    id, release = manifest.id, Model(Reader.of_store(manifest, workspace.store))
    manifest = release.reader.manifest = replace(manifest, id_mapping=_id_mapping(built, release, previous))
    sources = _spellings(settings.ingest.sources)
    same_sources = previous is not None and not _known_spellings(workspace, previous).isdisjoint(sources)
    # Another corpus in a workspace that never continued is someone's trial, and no loss.
    compared = previous if same_sources or continues else None
    recent = history.baselines(baseline_of(compared)) if compared else []
    checks = run_checks(release, compared, recent, settings.checks)
    if latest not in (None, id) and previous is None:
        checks.append(Check("latest_is_readable", 0, 1, False, f"The manifest of latest, {latest}, is damaged"))
    changes = without_old_words(diff(previous, release)) if previous and previous.id != id else None

    if (parent := built.build.parent) and VOCABULARY in built.files and id != latest:
        if previous and not all(check.passed for check in checks):
            _limit_wasted_ids(workspace, release, previous, checks, settings)
        enter_ids(workspace, release, parent.id)
    if _must_write(workspace, manifest):
        with drafting(workspace, manifest) as draft:
            (draft / REPORT).write_text(render_report(release, None, checks, changes=changes), "utf-8")

    held = None if id == latest else _objection(release, previous, checks, history.on_hold and not overrides_rollback)
    keep_spares(workspace, id)
    cache = sorted(built.build.engine.files - set(manifest.files.values()))
    write_note(workspace.status_file(id), Status(sources, cache, held))
    if held is None:
        workspace.point_latest_at(id)
    if id != latest or (history.on_hold and overrides_rollback):
        disk = sum(file.stat().st_size for file in os.scandir(workspace.store.objects))
        figures = figures_of(manifest) | {"seconds": round(time.monotonic() - built.began, 2), "disk": disk}
        history.record(id, "held" if held else "published", "run", figures, compared is not None)
    extends = manifest.id_mapping["extends_previous"] if manifest.id_mapping else None
    changed = _sources_changed(changes.sources) if changes else ""
    return Verdict(id, checks, latest, held, extends, compared is not None, changed), changes


def _limit_wasted_ids(
    workspace: Workspace, held: Model, latest: Model, checks: list[Check], settings: Settings
) -> None:
    """Ids are never used again. A feed that sends new nonsense every hour would make every later release huge."""
    ids_now, ids_then = (figures_of(release.manifest).get("ids", 0) for release in (held, latest))
    earlier = History(workspace).release_ids()[-1]
    if ids_now - ids_then > max(_MOST_HELD_IDS, 2 * settings.vocabulary.size) and earlier not in (latest.id, held.id):
        if settings.publish.keep:
            collect_garbage(workspace, settings.publish.keep, settings.vocabulary.extend)
        raise ReleaseError(
            f"{_objection(held, latest, checks, False)}. This release is not kept, since the held ones have used up "
            f"many ids already. If the new corpus is right, accept it with `wordvec promote {earlier}` and run again"
        )


def _must_write(workspace: Workspace, manifest: Manifest) -> bool:
    """A release that exists stays as it is, unless it tells of a skipped source that has been deleted since."""
    stored = _readable(workspace, manifest.id)
    if stored is None or not (workspace.releases / manifest.id / REPORT).exists():
        return True
    then, now = (
        {(notice["name"], notice["reason"]) for notice in each.statistics["skipped"]}
        for each in (stored.manifest, manifest)
    )
    return not then <= now


def _readable(workspace: Workspace, id: str | None) -> Model | None:
    with suppress(ReleaseError):
        return Model(Reader.of_folder(workspace.releases / id)) if id else None
    return None


def _id_mapping(built: Pipeline, release: Model, previous: Model | None) -> IdMapping | None:
    if VOCABULARY not in built.files:
        return None
    parent, settings = built.build.parent, built.build.section(VocabularySettings)
    mapping = IdMapping(
        digest=release.manifest.statistics["vocabulary"]["mapping"],
        inherited=parent.statistics["vocabulary"]["size"] if parent else 0,
        previous=None,
        extends_previous=None,
        in_text_order=settings.order == "first_seen"
        or settings.ties != "spelling"
        or bool(parent and parent.in_text_order),
    )
    if previous and (earlier := previous.manifest.id_mapping):
        mapping["previous"] = previous.id
        with suppress(ReleaseError):
            mapping["extends_previous"] = earlier["digest"] == mapping["digest"] or not changed_ids(previous, release)
    return mapping


def _sources_changed(sources: SourceChanges) -> str:
    kinds = {"missing": sources.removed, "changed": sources.changed, "new": sources.added}
    listed = [
        f"{len(names):,} {kind} ({', '.join(names[:_NAMES_SHOWN])}{', …' * (len(names) > _NAMES_SHOWN)})"
        for kind, names in kinds.items()
        if names
    ]
    return f"Sources: {', '.join(listed)}." if listed else ""


def _spellings(locations: Sequence[str]) -> list[str]:
    """The list as it was given, and as absolute paths. A project may move, or be run from another folder."""
    given = [entry if is_url(entry) else str(Path(entry)) for entry in locations]
    return ["\n".join(map(redact, entries)) for entries in (given, map(absolute, locations))]


def _known_spellings(workspace: Workspace, release: Model) -> set[str]:
    return {*read_status(workspace, release.id).sources, _spellings(release.settings.ingest.sources)[0]}


def _objection(release: Model, previous: Model | None, checks: list[Check], on_hold: bool) -> str | None:
    if failed := [str(check) for check in checks if not check.passed]:
        return ". ".join(failed)
    if previous and (lacking := [name for name in previous.manifest.stages if name not in release.manifest.stages]):
        return f"It lacks stages that latest has ({', '.join(lacking)})"
    return "The workspace was rolled back, so only `wordvec run` and `wordvec promote` publish" if on_hold else None
