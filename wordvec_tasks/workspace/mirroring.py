"""Sending `latest` to a mirror."""

from pathlib import Path

from wordvec_tasks.compute.threads import spread
from wordvec_tasks.release.manifest import MANIFEST, MIRROR_POINTER, REPORT, read_manifest
from wordvec_tasks.release.mirror import Mirror
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.workspace.history import resolve

_CONCURRENT_UPLOADS = 4


def mirror_latest(workspace: Workspace, url: str) -> int:
    """Returns how many data files had to be uploaded."""
    mirror, folder = Mirror(url), workspace.releases / resolve(workspace, None)
    manifest = read_manifest(folder)
    local = {digest: folder / name for name, digest in manifest.files.items()}
    with mirror.reaching():
        there = {Path(name).name: info["size"] for name, info in mirror.find("objects").items()}
        missing = [digest for digest, path in local.items() if there.get(digest) != path.stat().st_size]
        spread(lambda digest: mirror.put(local[digest], f"objects/{digest}"), missing, _CONCURRENT_UPLOADS)
        for name in REPORT, MANIFEST:
            if (folder / name).exists():
                mirror.put_if_changed((folder / name).read_bytes(), f"releases/{manifest.id}/{name}")
        mirror.put_if_changed(f"{manifest.id}\n".encode(), MIRROR_POINTER)
    return len(missing)
