"""Putting `latest` right before a run relies on it for its checks and its ids."""

import logging
import shutil
from contextlib import suppress
from functools import partial

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.release.manifest import MANIFEST, VOCABULARY
from wordvec_tasks.release.publish import relink
from wordvec_tasks.release.workspace import Workspace, read_manifest
from wordvec_tasks.store.files import replacing, sha256_of

log = logging.getLogger("wordvec")


def keep_spares(workspace: Workspace, id: str) -> None:
    """Copy the two files that no rerun could rebuild: the manifest, and the word list that the next run extends."""
    for name in MANIFEST, VOCABULARY:
        file, spare = workspace.releases / id / name, workspace.spare(id, name)
        if file.exists() and not (spare.exists() and sha256_of(spare) == sha256_of(file)):
            with replacing(spare) as draft:
                shutil.copyfile(file, draft)


def mend_latest(workspace: Workspace) -> None:
    """Restore a lost link, a damaged manifest and a damaged vocabulary, as far as the workspace allows."""
    id = workspace.latest_id()
    if id is None or not (workspace.releases / id).is_dir():
        id = _last_accepted(workspace)
        if id is None:
            return
        log.warning("The link `latest` was lost; it points at release %s again.", id)
        workspace.point_latest_at(id)
    folder = workspace.releases / id
    with suppress(ReleaseError, FileNotFoundError):
        try:
            manifest = read_manifest(folder)
        except ReleaseError:
            with replacing(folder / MANIFEST, via=workspace.releases) as draft:
                shutil.copyfile(workspace.spare(id, MANIFEST), draft)
            manifest = read_manifest(folder)
        digest, words = manifest.files.get(VOCABULARY), folder / VOCABULARY
        if digest and not (words.exists() and sha256_of(words) == digest):
            restored = workspace.store.put(partial(shutil.copyfile, workspace.spare(id, VOCABULARY)))
            relink(workspace, {restored})


def _last_accepted(workspace: Workspace) -> str | None:
    statuses = {id: workspace.status(id) for id in workspace.release_ids()}
    return next((id for id, status in reversed(statuses.items()) if status.published and status.is_accepted), None)
