"""Bringing what lies outside the workspace into line with `latest`. The caller holds the workspace's lock."""

from contextlib import suppress

from wordvec_tasks.core.errors import TransientError
from wordvec_tasks.export.destination import require_outside_corpus
from wordvec_tasks.export.formats import FORMATS
from wordvec_tasks.release.manifest import MANIFEST, MIRROR_POINTER, REPORT, Manifest, read_manifest
from wordvec_tasks.release.mirror import OBJECTS, RELEASES, Mirror
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.workspace.exporting import check_exports, claim_exports, export_latest
from wordvec_tasks.workspace.history import resolve
from wordvec_tasks.workspace.mirror_rules import require_own, require_safe_order
from wordvec_tasks.workspace.mirroring import mirror_latest

# One of each kind.
_MIRROR_FILES = MIRROR_POINTER, f"{OBJECTS}/0", f"{RELEASES}/0/{MANIFEST}", f"{RELEASES}/0/{REPORT}"


def check_destinations(workspace: Workspace, settings: Settings, release: Manifest | None = None) -> None:
    """Refuse now what `deliver_latest` would refuse after the work. A mirror that is down is tried again then."""
    publish = settings.publish
    check_exports(publish.exports)
    for format, target in publish.exports.items():
        require_outside_corpus(f"publish.exports.{format}", target, FORMATS[format].files, settings.ingest)
    if publish.to:
        require_outside_corpus("publish.to", publish.to, _MIRROR_FILES, settings.ingest)
        with suppress(TransientError):
            require_own(workspace, Mirror(publish.to), publish.take_over)
            if release:
                require_safe_order(Mirror(publish.to), release, settings.vocabulary)
    with suppress(TransientError):
        claim_exports(workspace, publish.exports, bool(publish.take_over))


def deliver_latest(workspace: Workspace, settings: Settings, mirror: bool = True) -> None:
    """Update the mirror and the exports. What is up to date is left alone, so this also ends a failed delivery."""
    publish = settings.publish
    try:
        if publish.to and mirror:
            latest = read_manifest(workspace.releases / resolve(workspace, None))
            require_safe_order(Mirror(publish.to), latest, settings.vocabulary)
            mirror_latest(workspace, publish.to, publish.include, publish.take_over)
    finally:
        claim_exports(workspace, publish.exports, bool(publish.take_over))
        export_latest(workspace, publish.exports, publish.synonym_decisions)
