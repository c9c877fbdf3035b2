"""A copy of the latest releases at an fsspec URL.

objects/SHA256                  each data file, once
releases/ID/manifest.json       which objects a release is made of, and report.html beside it
latest.txt                      the id of the latest release, written last
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import fsspec

from wordvec_tasks.core.errors import ReleaseError, SettingsError, TransientError, WordvecError
from wordvec_tasks.core.urls import redact
from wordvec_tasks.core.user_cache import user_cache
from wordvec_tasks.release.manifest import MANIFEST, MIRROR_POINTER, Manifest, is_release_id
from wordvec_tasks.release.paths import LATEST
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.store.files import TEMPORARY, replacing, sha256_of

# Where an upload appears whole or not at all. Elsewhere it is written under another name and then moved.
_ATOMIC_UPLOADS = {"s3", "gs", "gcs", "abfs", "az"}


class Mirror:
    def __init__(self, url: str) -> None:
        self.url = url
        try:
            self._fs, root = fsspec.core.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise SettingsError(redact(f"cannot use {url}: {error}. S3 needs wordvec's `s3` extra")) from None
        self._root = root.rstrip("/")

    def __str__(self) -> str:
        return redact(self.url)

    def reader(self, release: str | None) -> Reader:
        with self.reaching():
            id = (
                (self._get(MIRROR_POINTER) or b"").decode(errors="replace").strip()
                if release in (None, LATEST)
                else release
            )
            content = self._get(f"releases/{id}/{MANIFEST}") if id and is_release_id(id) else None
        if content is None:
            raise ReleaseError(f"{self} has no release {release or LATEST!r}; `publish.to` mirrors one there")
        manifest = Manifest.from_bytes(content, self)
        return Reader(manifest, lambda name: self.fetch(manifest.files[name]), self.url)

    def fetch(self, digest: str) -> Path:
        """A checked local copy of a data file, downloaded once."""
        path = user_cache() / "objects" / digest
        if not path.exists():
            with self.reaching(), replacing(path) as draft:
                self._fs.get_file(f"{self._root}/objects/{digest}", str(draft))
                if sha256_of(draft) != digest:
                    raise ReleaseError(f"objects/{digest} at {self} is damaged; delete it there and run again")
        return path

    def find(self, folder: str) -> dict[str, dict[str, int]]:
        found: dict[str, dict[str, int]] = self._fs.find(f"{self._root}/{folder}", detail=True)
        return found

    def _get(self, name: str) -> bytes | None:
        try:
            return bytes(self._fs.cat_file(f"{self._root}/{name}"))
        except FileNotFoundError:
            return None

    def put(self, file: Path, name: str) -> None:
        with self._writing(name) as target:
            self._fs.put_file(str(file), target)

    def put_if_changed(self, content: bytes, name: str) -> None:
        if self._get(name) != content:
            with self._writing(name) as target:
                self._fs.pipe_file(target, content)

    @contextmanager
    def _writing(self, name: str) -> Iterator[str]:
        target = f"{self._root}/{name}"
        protocols = {self._fs.protocol} if isinstance(self._fs.protocol, str) else set(self._fs.protocol)
        if protocols & _ATOMIC_UPLOADS:
            yield target
            return
        self._fs.makedirs(target.rpartition("/")[0], exist_ok=True)
        # Named after its target, so that the next try overwrites what a failed one left.
        draft = f"{self._root}/{TEMPORARY}{name.replace('/', '-')}"
        yield draft
        self._fs.mv(draft, target)

    @contextmanager
    def reaching(self) -> Iterator[None]:
        """Each backend has its own exceptions, whose texts may hold credentials."""
        try:
            yield
        except WordvecError:
            raise
        except (PermissionError, FileNotFoundError, NotImplementedError) as error:
            raise ReleaseError(redact(f"cannot use {self}: {error!r}; check the URL and the credentials")) from None
        except Exception as error:
            raise TransientError(redact(f"cannot reach {self}: {error!r}")) from None
