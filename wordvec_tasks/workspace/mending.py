"""Putting `latest` right before a run relies on it for its checks and its ids."""

import logging
import shutil
from contextlib import suppress
from functools import partial

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.release.manifest import MANIFEST, read_manifest
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.stages.graph import VOCABULARY
from wordvec_tasks.store.files import replacing, sha256_of
from wordvec_tasks.workspace.assembling import relink
from wordvec_tasks.workspace.history import History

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
    history = History(workspace)
    history.save()
    if not (accepted := history.accepted_ids()):
        return
    if (id := accepted[-1]) != workspace.latest_id():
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
