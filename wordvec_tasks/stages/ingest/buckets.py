"""Listing the files under a URL of a bucket or a file server."""

import glob
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from wordvec_tasks.core.connections import file_system, reaching
from wordvec_tasks.stages.ingest.conventions import refuse_tables, table_mark
from wordvec_tasks.stages.ingest.sources import Source

Details = dict[str, Any]
"""What fsspec knows about a file. The keys differ between protocols."""

_TAGS = ("ETag", "etag", "blob_id", "xet_hash")
_TIMES = ("LastModified", "mtime", "modify", "created")


class RemoteFolder:
    """A file, folder or glob. `sources` are named relative to `root`, the folder's own name."""

    def __init__(self, url: str) -> None:
        self.root = ""
        self._url = url
        self._is_whole = False
        with reaching(url):
            self._files, path = file_system(url)
            self._base = path.rstrip("/")
            details = self._literal(path) if glob.has_magic(path) else self._files.info(path)
            if details and details["type"] == "file":
                self._keys = {url: path}
                self.sources = [_source(path.rpartition("/")[2], url, details, named=True)]
                self._marks: set[tuple[str, str]] = set()
                return
            if details:
                self.root, self._is_whole = self._base.rpartition("/")[2], True
            found = self._files.find(path, detail=True) if details else self._matches(path)
        self._marks = set(filter(None, map(table_mark, found)))
        found = {key: details for key, details in found.items() if details["type"] == "file" and key[-1:] != "/"}
        self._keys = {self._url_of(key): key for key in found}
        self.sources = [
            _source(key.removeprefix(self._base).lstrip("/"), location, found[key], named=False)
            for location, key in self._keys.items()
        ]

    def refuse_tables(self, kept: list[Source]) -> None:
        with reaching(self._url):
            refuse_tables((self._keys[source.location] for source in kept), self._holds)

    def _holds(self, folder: str, mark: str) -> bool:
        if self._is_whole and f"{folder}/".startswith(f"{self._base}/"):
            return (folder, mark) in self._marks
        # The folders above the entry may be closed to the user, or be no folders at all.
        with suppress(PermissionError, FileNotFoundError, NotImplementedError, ValueError):
            inner, _, pattern = mark.partition("/")
            return bool(self._literal(f"{folder}/{inner}")) and (
                not pattern or bool(self._files.glob(f"{glob.escape(folder)}/{mark}"))
            )
        return False

    def _literal(self, path: str) -> Details | None:
        """A name that exists means itself, as on the disk, even if it has brackets."""
        try:
            details: Details = self._files.info(path)
        except FileNotFoundError:
            return None
        return details

    def _matches(self, pattern: str) -> dict[str, Details]:
        self._base = pattern.rstrip("/").rpartition("/")[0]
        while glob.has_magic(self._base) and not self._literal(self._base):
            self._base = self._base.rpartition("/")[0]
        found = self._files.glob(glob.escape(self._base) + pattern.removeprefix(self._base), detail=True)
        listed = "\0"
        for key in sorted(f"{key.rstrip('/')}/" for key, details in found.items() if details["type"] == "directory"):
            if not key.startswith(listed):
                found |= self._files.find(listed := key, detail=True)
        return dict(found)

    def _url_of(self, key: str) -> str:
        # The entry's own start keeps the host and user that some file systems leave out of their paths.
        if self._base and self._base in self._url:
            return self._url[: self._url.rfind(self._base)] + key
        scheme, _, rest = self._url.partition("://")
        return f"{scheme}://{rest.partition('/')[0] if key.startswith('/') else ''}{key}"


def describe(url: str) -> Source:
    with reaching(url):
        files, path = file_system(url)
        return _source(path.rpartition("/")[2], url, files.info(path), named=True)


def _source(name: str, url: str, details: Details, *, named: bool) -> Source:
    size = details["size"] or 0
    tag = next(filter(None, map(details.get, _TAGS)), None)
    if not tag and (changed := next(filter(None, map(details.get, _TIMES)), None)) and not _is_recent(changed):
        tag = changed
    return Source(name, url, size, named, remote=True, version=f"{size} {tag}" if tag else None)


def _is_recent(changed: object) -> bool:
    """A time may count whole seconds, so another edit may yet get the same one."""
    if isinstance(changed, str):
        with suppress(ValueError):
            changed = datetime.strptime(changed[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC)  # as FTP writes it
    seconds = changed.timestamp() if isinstance(changed, datetime) else changed
    return isinstance(seconds, int | float) and abs(time.time() - seconds) < 2
