"""A copy of the latest releases in a folder or at a URL.

objects/SHA256                  each data file, once
releases/ID/manifest.json       which objects a release is made of, and report.html beside it
owner.txt                       which workspace writes here
latest.txt                      the id of the latest release, written last
"""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from wordvec_tasks.core import connections
from wordvec_tasks.core.errors import DataError, ReleaseError, SettingsError, TransientError
from wordvec_tasks.core.urls import absolute, is_url, redact
from wordvec_tasks.release.downloads import Downloads
from wordvec_tasks.release.manifest import MANIFEST, MIRROR_POINTER, Manifest, is_release_id
from wordvec_tasks.release.paths import LATEST
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.stages.base.engine import BACKOFF_SECONDS
from wordvec_tasks.store.files import TEMPORARY, sha256_of
from wordvec_tasks.store.keys import digest_of

Result = TypeVar("Result")

OBJECTS, RELEASES, OWNER = "objects", "releases", "owner.txt"
REPAIR = "Run `wordvec verify` and then `wordvec run` in the workspace that publishes there"

_RETRIES = 3
# Where an upload appears whole or not at all. Elsewhere it is written under another name and then moved.
_ATOMIC_UPLOADS = {"s3", "gs", "gcs", "abfs", "az"}
# What the backends call the facts that change when a file is written. The time of the last reading is not one.
_STAMP_KEYS = "size", "mtime", "created", "modify", "ETag", "etag", "generation", "last_modified", "LastModified"
# FTP looks whether a folder exists and then makes it, which fails if two threads do so at once.
_making_folders = Lock()


class Mirror:
    """It keeps no connection, so several threads may use it at once."""

    def __init__(self, url: str) -> None:
        self.url = absolute(url).rstrip("/")

    def __str__(self) -> str:
        return redact(self.url)

    def folder(self) -> Path | None:
        """Where it lies, if that is on this machine."""
        is_local = not is_url(self.url) or self.url.lower().startswith(("file://", "local://"))
        return Path(self._files()[1]) if is_local else None

    def latest_id(self) -> str | None:
        id = (self.get(MIRROR_POINTER) or b"").decode(errors="replace").strip()
        return id if is_release_id(id) else None

    def manifest(self, id: str) -> Manifest | None:
        content = self.get(f"{RELEASES}/{id}/{MANIFEST}")
        return None if content is None else Manifest.from_bytes(content, self)

    def reader(self, release: str | None) -> Reader:
        id = retried(self.latest_id) if release in (None, LATEST) else release
        manifest = retried(partial(self.manifest, id)) if id and is_release_id(id) else None
        if manifest is None:
            raise ReleaseError(f"{self} has no release {release or LATEST!r}; `publish.to` mirrors one there")
        downloads = Downloads(str(self), manifest.id)

        def locate(name: str) -> Path:
            download = partial(self._download, manifest, name)
            return retried(partial(downloads.file, manifest.files[name], download))

        return Reader(manifest, locate, self.url)

    def _download(self, manifest: Manifest, name: str, target: Path) -> None:
        digest, (folder, is_part, _) = manifest.files[name], name.partition("/")
        try:
            self.fetch(f"{OBJECTS}/{digest}", target)
        except DataError as error:
            # Some servers answer a request for a missing file with a refusal.
            cause = "" if isinstance(error, connections.MissingError) else f"{error} "
            advice = (
                f"A mirror gets them only if the workspace that publishes there has {folder!r} in publish.include"
                if is_part
                else f"If `gc --mirror` has removed this release, open the latest one. If not: {REPAIR}"
            )
            what = f"the {folder} files" if is_part else name
            raise ReleaseError(f"{cause}{self} lacks {what} of release {manifest.id}. {advice}") from None
        if sha256_of(target) != digest:
            raise ReleaseError(f"{name} of release {manifest.id} is damaged at {self}. {REPAIR}")

    def fetch(self, name: str, target: Path) -> None:
        """Copy a file to the disk. One that is not there raises `MissingError`."""
        connections.fetch(f"{self.url}/{name}", target)

    def get(self, name: str) -> bytes | None:
        with suppress(connections.MissingError), connections.open_url(f"{self.url}/{name}") as file:
            return file.read()
        return None

    def find(self, folder: str, depth: int | None = None) -> dict[str, dict[str, Any]]:
        """The files below a folder, by their names in the mirror, with what the backend says of each."""
        with self.reaching():
            files, root = self._files()
            found = files.find(f"{root}/{folder}".rstrip("/"), maxdepth=depth, detail=True)
        return {path.lstrip("/").removeprefix(root.lstrip("/")).lstrip("/"): info for path, info in found.items()}

    def stamps(self, folder: str) -> dict[str, str]:
        """For each file below a folder, something that changes when the file does."""
        found = self.find(folder).items()
        return {name: digest_of([str(info.get(key)) for key in _STAMP_KEYS])[:16] for name, info in found}

    def put(self, content: Path | bytes, name: str) -> None:
        with self.reaching():
            files, root = self._files()
            target = draft = f"{root}/{name}"
            if _ATOMIC_UPLOADS.isdisjoint([files.protocol] if isinstance(files.protocol, str) else files.protocol):
                with _making_folders:
                    files.makedirs(target.rpartition("/")[0], exist_ok=True)
                # Named after its target, so that the next try overwrites what a failed one left.
                draft = f"{root}/{TEMPORARY}{name.replace('/', '-')}"
            if isinstance(content, bytes):
                files.pipe_file(draft, content)
            else:
                files.put_file(str(content), draft)
            if draft != target:
                files.mv(draft, target)

    def put_if_changed(self, content: bytes, name: str) -> None:
        if self.get(name) != content:
            self.put(content, name)

    def remove(self, name: str) -> None:
        """A file, and a release's folder if that leaves it empty."""
        with self.reaching():
            files, root = self._files()
            files.rm_file(f"{root}/{name}")
            folder = f"{root}/{name}".rpartition("/")[0]
            if name.startswith(f"{RELEASES}/") and files.isdir(folder) and not files.ls(folder):
                files.rmdir(folder)

    def _files(self) -> tuple[Any, str]:
        if connections.is_http(self.url):
            raise SettingsError(f"{self} can only be read. In publish.to, name the folder or bucket that it serves")
        files, root = connections.file_system(self.url)
        return files, root.rstrip("/")

    def reaching(self) -> AbstractContextManager[None]:
        return connections.reaching(self.url)


def retried(attempt: Callable[[], Result]) -> Result:
    """Outside a run there is no Prefect to try again, so this waits and retries as a run's tasks do by default."""
    for pause in BACKOFF_SECONDS[:_RETRIES]:
        with suppress(TransientError):
            return attempt()
        time.sleep(pause)
    return attempt()
