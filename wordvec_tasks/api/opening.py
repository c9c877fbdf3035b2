"""Finding a release in a workspace, a folder or a mirror."""

import os
import weakref
from contextlib import ExitStack, suppress
from pathlib import Path

from wordvec_tasks.release.locks import share
from wordvec_tasks.release.manifest import MANIFEST, read_manifest
from wordvec_tasks.release.paths import Workspace, is_mirror
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.workspace.history import resolve


def find_release(workspace: str | Path, release: str | None) -> Reader:
    """See `open_release`."""
    location = os.fspath(workspace)
    folder = Path(location).expanduser().resolve()
    if is_mirror(location):
        from wordvec_tasks.release.mirror import Mirror  # fsspec is slow to import.

        return Mirror(location).reader(release)
    if (folder / MANIFEST).is_file() and release in (None, read_manifest(folder).id):
        return _kept_from_gc(Workspace(folder.parent.parent), folder)
    space = Workspace(folder)
    return _kept_from_gc(space, space.releases / resolve(space, release))


def _kept_from_gc(workspace: Workspace, folder: Path) -> Reader:
    with ExitStack() as hold:
        # A release that was copied out of its workspace has no such file, and no `gc` to fear.
        with suppress(FileNotFoundError):
            hold.callback(os.close, share(workspace.readers_lock(folder.name)))
        reader = Reader.of_folder(folder)
        weakref.finalize(reader, hold.pop_all().close)
    return reader
