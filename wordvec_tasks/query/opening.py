"""Finding a release in a workspace, a folder or a mirror."""

import os
import weakref
from contextlib import ExitStack, suppress
from pathlib import Path

from wordvec_tasks.core.urls import is_url
from wordvec_tasks.query.release import Release
from wordvec_tasks.release.locks import share
from wordvec_tasks.release.manifest import MANIFEST, MIRROR_POINTER
from wordvec_tasks.release.workspace import MARKER, Workspace, read_manifest
from wordvec_tasks.settings.file import DEFAULT_WORKSPACE


def open_release(workspace: str | Path = DEFAULT_WORKSPACE, release: str | None = None) -> Release:
    """The latest release, or the one with that id. `workspace` may also be a release's folder or a `publish.to` URL.

    `latest` is resolved once, and `gc` leaves the release alone for as long as the returned object lives.
    """
    location = os.fspath(workspace)
    folder = Path(location).expanduser().resolve()
    if is_url(location) or ((folder / MIRROR_POINTER).is_file() and not (folder / MARKER).exists()):
        from wordvec_tasks.release.mirror import Mirror

        mirror = Mirror(location)
        manifest = mirror.manifest(release)
        return Release(manifest, lambda name: mirror.fetch(manifest.files[name]), location)
    if (folder / MANIFEST).is_file() and release in (None, read_manifest(folder).id):
        return _open_held(Workspace(folder.parent.parent), folder)
    space = Workspace(folder)
    return _open_held(space, space.releases / space.resolve(release))


def open_folder(folder: Path) -> Release:
    """A release that nothing can remove meanwhile, because the caller holds the workspace's lock."""
    return Release(read_manifest(folder), folder.joinpath, str(folder))


def _open_held(workspace: Workspace, folder: Path) -> Release:
    with ExitStack() as hold:
        # A release that was copied out of its workspace has no such file, and no `gc` to fear.
        with suppress(FileNotFoundError):
            hold.callback(os.close, share(workspace.readers_lock(folder.name)))
        release = open_folder(folder)
        weakref.finalize(release, hold.pop_all().close)
    return release
