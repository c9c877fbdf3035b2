"""Listing and downloading sources that are given as URLs."""

import glob
import io
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote, urlsplit

import fsspec

from wordvec_tasks.core.errors import DataError, SettingsError, TransientError, WordvecError, is_transient
from wordvec_tasks.core.urls import redact
from wordvec_tasks.stages.ingest.sources import Source
from wordvec_tasks.stages.ingest.streams import Tap
from wordvec_tasks.store.files import replacing, stamp_of
from wordvec_tasks.store.keys import digest_of
from wordvec_tasks.store.store import Store

_SILENCE_SECONDS = 60
_VERSION_KEYS = ("ETag", "etag", "Content-MD5", "Digest", "Last-Modified", "LastModified", "mtime", "created")
_PASSING_STATUSES = (408, 425, 429)


def list_remote(url: str) -> tuple[str, list[Source]]:
    """The name of the folder at `url`, if it is one, and its files under names relative to it."""
    with _reaching(url):
        files, path = _connect(url)
        if _is_http(url):
            address = urlsplit(url)
            name = unquote(address.path.rstrip("/").rpartition("/")[2]) or address.hostname or "download"
            return "", [_source(name, url, files.info(path), named=True)]
        base = path.rstrip("/")
        if glob.has_magic(path):
            while glob.has_magic(base):
                base = base.rpartition("/")[0]
            root, found = "", files.glob(path, detail=True)
        else:
            root, details = base.rpartition("/")[2], files.info(path)
            if details["type"] == "file":
                return "", [_source(root, url, details, named=True)]
            found = files.find(path, detail=True)
        # The entry's own start keeps the host and user that some file systems leave out of their paths.
        start = url[: url.rfind(base)] if base and base in url else files.unstrip_protocol("")
        return root, [
            _source(key.removeprefix(base).lstrip("/"), start + key, details, named=False)
            for key, details in found.items()
            if details["type"] == "file" and not key.endswith("/")
        ]


def find_download(store: Store, source: Source) -> Path | None:
    """The copy of this very version of the source, if the store has it."""
    copy = _copy_of(store, source)
    whole = source.version and copy.exists() and store.recall(source.location, [source.version, stamp_of(copy.stat())])
    return copy if whole else None


def download(store: Store, source: Source) -> Path:
    """A whole local copy of the source, fetched only if it has changed."""
    if found := find_download(store, source):
        return found
    copy = _copy_of(store, source)
    with replacing(copy, via=store.scratch) as draft, _reaching(source.location):
        files, path = _connect(source.location)
        # Asked afresh, because a retry is given the listing of the first try.
        before = files.info(path)
        version = _version(before)
        files.get_file(path, str(draft))
        if _validators(files.info(path)) != _validators(before):
            raise TransientError(f"{redact(source.location)} changed while it was downloaded.")
        # A server may compress in transit, so a copy can be longer than announced but never shorter.
        if draft.stat().st_size < (before["size"] or 0):
            raise TransientError(f"The download of {redact(source.location)} was cut off.")
    store.remember(source.location, [version, stamp_of(copy.stat())], True)
    return copy


@contextmanager
def open_remote(url: str) -> Iterator[IO[bytes]]:
    """Read from the start of a source without downloading the rest."""
    with _reaching(url):
        files, path = _connect(url)
        # Many web servers serve no ranges, and a block size of 0 asks for none.
        file = files.open(path, block_size=0 if _is_http(url) else 1 << 20)

    def read(size: int) -> bytes:
        with _reaching(url):
            return bytes(file.read(size))

    with file:
        yield io.BufferedReader(Tap(read))


def _copy_of(store: Store, source: Source) -> Path:
    return store.downloads / digest_of(source.location)


def _source(name: str, url: str, details: dict[str, Any], *, named: bool) -> Source:
    return Source(name, url, details["size"] or 0, named, remote=True, version=_version(details))


def _validators(details: dict[str, Any]) -> tuple[Any, ...]:
    return details["size"], *next(((key, str(details[key])) for key in _VERSION_KEYS if details.get(key)), (None, None))


def _version(details: dict[str, Any]) -> str | None:
    size, key, value = _validators(details)
    # This header counts whole seconds, so a second edit may yet fall within the same one.
    if key == "Last-Modified" and (date := parsedate_tz(value)) and time.time() - mktime_tz(date) < 2:
        return None
    return f"{size} {value}" if key else None


def _is_http(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def _connect(url: str) -> tuple[Any, str]:
    if _is_http(url):
        from aiohttp import ClientTimeout  # slow to import, and most corpora are local

        # aiohttp's default would end any download after five minutes.
        patience = ClientTimeout(total=None, sock_connect=_SILENCE_SECONDS, sock_read=_SILENCE_SECONDS)
        return fsspec.filesystem("http", client_kwargs={"timeout": patience, "trust_env": True}), url
    if url.startswith("s3") and "@" in urlsplit(url).netloc:
        raise SettingsError(f"{redact(url)}: give S3 keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead.")
    try:
        files, path = fsspec.url_to_fs(url, use_listings_cache=False)
    except (ImportError, ValueError) as error:
        mend = "install wordvec[s3] to read from S3" if url.startswith("s3") else str(error)
        raise SettingsError(redact(f"Cannot open {url} ({mend}).")) from None
    return files, path


@contextmanager
def _reaching(url: str) -> Iterator[None]:
    """Sort the many errors of fsspec's back ends into lasting and passing ones, with no credentials in either."""
    try:
        yield
    except WordvecError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and not is_transient(error):
            raise DataError(f"Cannot download {redact(url)} ({error.strerror}).") from None
        # fsspec reports any failed web request as a missing file, with the real fault as its cause.
        cause = error.__cause__ if _is_http(url) and isinstance(error, FileNotFoundError) and error.__cause__ else error
        status = getattr(cause, "status", None)
        lasting = (
            status < 500 and status not in _PASSING_STATUSES
            if isinstance(status, int)
            else isinstance(cause, FileNotFoundError | PermissionError | ValueError)
            or type(cause).__name__ in ("NoCredentialsError", "PartialCredentialsError", "ParamValidationError")
        )
        detail = f"HTTP {status}" if status else f"{type(cause).__name__}: {cause}".replace(url, redact(url))
        message = f"Cannot read {redact(url)} ({redact(detail)})."
        failure = DataError(f"{message} Check the address and credentials.") if lasting else TransientError(message)
        raise failure from None
