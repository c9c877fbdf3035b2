"""From a finished build to a checked release, and perhaps to `latest`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.core.urls import absolute, is_url, redact
from wordvec_tasks.query.model import Model
from wordvec_tasks.release.check import Check
from wordvec_tasks.release.manifest import REPORT, IdMapping
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.release.recording import manifest_of
from wordvec_tasks.report.changes import Changes, diff
from wordvec_tasks.report.page import render_report
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.stages.graph import VOCABULARY
from wordvec_tasks.stages.pipeline import Pipeline
from wordvec_tasks.store.keys import digest_of
from wordvec_tasks.store.parquet import read_table
from wordvec_tasks.workspace.assembling import drafting, relink
from wordvec_tasks.workspace.gates import run_checks
from wordvec_tasks.workspace.history import History
from wordvec_tasks.workspace.mending import keep_spares
from wordvec_tasks.workspace.status import Status, read_status, write_note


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
    """Whether the previous release came from the same `ingest.sources`."""

    def sentence(self) -> str:
        """What became of the release, for the terminal and the UI alike."""
        if self.held:
            return f"Release {self.release} is held, and latest is unchanged: {self.held}."
        return f"Release {self.release} is {'still ' if self.release == self.previous else ''}latest."


def publish_release(
    workspace: Workspace, built: Pipeline, settings: Settings, scheduled: bool
) -> tuple[Verdict, Changes | None]:
    """The caller holds the workspace's lock."""
    relink(workspace, set(built.files.values()))
    history, latest = History(workspace), workspace.latest_id()
    previous = _readable(workspace, latest)
    manifest = manifest_of(built, settings, _id_mapping(built, previous))
    id, release = manifest.id, Model(Reader.of_store(manifest, workspace.store))
    sources = _spellings(settings.ingest.sources)
    same_sources = previous is not None and not _known_spellings(workspace, previous).isdisjoint(sources)
    checks = run_checks(release, previous if same_sources else None, settings.checks)
    if latest not in (None, id) and previous is None:
        checks.append(Check("latest_is_readable", 0, 1, False, f"the manifest of latest, {latest}, is damaged"))
    changes = diff(previous, release) if previous and previous.id != id else None

    if not (_readable(workspace, id) and (workspace.releases / id / REPORT).exists()):
        with drafting(workspace, manifest) as draft:
            (draft / REPORT).write_text(render_report(release, previous, checks, changes=changes), "utf-8")

    held = None if id == latest else _objection(release, previous, checks, scheduled and id in history.rolled_back)
    keep_spares(workspace, id)
    cache = sorted(built.build.engine.files - set(manifest.files.values()))
    write_note(workspace.status_file(id), Status(sources, cache, held))
    if held is None:
        workspace.point_latest_at(id)
    if id != latest:
        history.record(id, "held" if held else "published", "run")
    extends = manifest.id_mapping["extends_previous"] if manifest.id_mapping else None
    return Verdict(id, checks, latest, held, extends, same_sources), changes


def _readable(workspace: Workspace, id: str | None) -> Model | None:
    with suppress(ReleaseError):
        return Model(Reader.of_folder(workspace.releases / id)) if id else None
    return None


def _id_mapping(built: Pipeline, previous: Model | None) -> IdMapping | None:
    if VOCABULARY not in built.files:
        return None
    build = built.build
    inherited = build.parent.statistics["vocabulary"]["size"] if build.parent else 0
    digest = build.statistics["vocabulary"]["mapping"]
    if previous is None or previous.manifest.id_mapping is None:
        return IdMapping(digest=digest, inherited=inherited, previous=None, extends_previous=None)
    words = read_table(build.runtime.store.path(built.files[VOCABULARY]), ["word"])["word"]
    start = words[: previous.manifest.statistics["vocabulary"]["size"]].to_pylist()
    extends = digest_of(start) == previous.manifest.id_mapping["digest"]
    return IdMapping(digest=digest, inherited=inherited, previous=previous.id, extends_previous=extends)


def _spellings(locations: Sequence[str]) -> list[str]:
    """The list as it was given, and as absolute paths. A project may move, or be run from another folder."""
    given = [entry if is_url(entry) else str(Path(entry)) for entry in locations]
    return ["\n".join(map(redact, entries)) for entries in (given, map(absolute, locations))]


def _known_spellings(workspace: Workspace, release: Model) -> set[str]:
    return {*read_status(workspace, release.id).sources, _spellings(release.settings.ingest.sources)[0]}


def _objection(release: Model, previous: Model | None, checks: list[Check], rolled_back: bool) -> str | None:
    if failed := [str(check) for check in checks if not check.passed]:
        return "; ".join(failed)
    if previous and (lacking := [name for name in previous.manifest.stages if name not in release.manifest.stages]):
        return f"it lacks stages that latest has ({', '.join(lacking)})"
    # The next tick must not undo a rollback. A manual run overrides it.
    return "it was rolled back" if rolled_back else None
