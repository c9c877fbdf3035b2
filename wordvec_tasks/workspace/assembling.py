"""Putting a release in place, so that no crash leaves a part of one."""

import errno
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from wordvec_tasks.compute.threads import spread
from wordvec_tasks.core.errors import NewerFormatError, ReleaseError
from wordvec_tasks.release.manifest import MANIFEST, Manifest, read_manifest
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.store.files import replacing, sync, temporary_in

_NO_HARD_LINKS = {errno.EPERM, errno.EXDEV, errno.EMLINK, errno.EOPNOTSUPP}
_CONCURRENT_SYNCS = 8


@contextmanager
def drafting(workspace: Workspace, manifest: Manifest) -> Iterator[Path]:
    """Yield the release's folder under a temporary name. On success it is flushed and takes its own name."""
    folder = workspace.releases / manifest.id
    with temporary_in(workspace.releases) as draft:
        draft.mkdir()
        with workspace.store.linking(manifest.files.values()):
            for name, digest in manifest.files.items():
                (draft / name).parent.mkdir(exist_ok=True)
                _link(workspace.store.path(digest), draft / name)
        (draft / MANIFEST).write_bytes(manifest.to_bytes())
        yield draft
        spread(sync, [*draft.rglob("*"), draft], _CONCURRENT_SYNCS)
        workspace.readers_lock(manifest.id).touch()
        if folder.exists():
            # It is damaged, but may be `latest`: mend it a file at a time, so that it never vanishes.
            for file in sorted(path for path in draft.rglob("*") if path.is_file()):
                with replacing(folder / file.relative_to(draft), via=workspace.releases) as replacement:
                    file.rename(replacement)
        else:
            draft.rename(folder)
        sync(workspace.releases)


def relink(workspace: Workspace, whole: set[str]) -> None:
    """Point every release's files with these digests at the store's, which the caller has just checked.

    That mends a release whose file was deleted or altered, and gives a copied workspace its hard links back.
    """
    for id in workspace.release_ids():
        folder = workspace.releases / id
        with suppress(ReleaseError, NewerFormatError):
            _relink_files(workspace, folder, {n: d for n, d in read_manifest(folder).files.items() if d in whole})


def _relink_files(workspace: Workspace, folder: Path, files: Mapping[str, str]) -> None:
    for name, digest in files.items():
        stored, path = workspace.store.path(digest), folder / name
        if not (path.exists() and path.samefile(stored)):
            with replacing(path, via=workspace.releases) as link:
                _link(stored, link)
                sync(link)


def _link(stored: Path, path: Path) -> None:
    try:
        path.hardlink_to(stored)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        shutil.copy(stored, path)
