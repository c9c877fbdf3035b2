"""Local copies of the sources that are given as URLs."""

import io
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import requests

from wordvec_tasks.core.connections import MissingError, fetch, is_http, open_url, reaching
from wordvec_tasks.core.errors import StaleListingError, TransientError
from wordvec_tasks.core.urls import redact
from wordvec_tasks.stages.ingest import buckets, web_sources
from wordvec_tasks.stages.ingest.boundaries import end_of_records
from wordvec_tasks.stages.ingest.database import write_rows
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.ingest.sources import Source
from wordvec_tasks.stages.ingest.streams import Tap
from wordvec_tasks.store.files import replacing, stamp_of
from wordvec_tasks.store.keys import digest_of
from wordvec_tasks.store.store import Store

_BLOCK_BYTES = 1 << 20
# The parts of a query with which S3, CloudFront, Google Cloud, Azure and their likes sign it.
_SIGNATURE = re.compile(r"(?:x-\w+-)?signature=|sig=", re.IGNORECASE)
_SIGNING = re.compile(
    r"(?:x-(?:amz|goog|oss)-[\w-]+|signature|expires|policy|key-pair-id|keyname|\w*access(?:key)?id"
    r"|sig|s[etprv]|spr|sip|sk(?:oid|tid|[tesv]))=",
    re.IGNORECASE,
)


def find_download(store: Store, source: Source) -> Path | None:
    """The copy of this very version of the source, if the store has it."""
    copy = _copy_of(store, source)
    whole = source.version and copy.exists() and store.recall(f"download {copy.name}", _stamp(source, copy))
    return copy if whole else None


def download(store: Store, source: Source, settings: IngestSettings) -> Path:
    """A whole local copy of the source, fetched only if it may have changed."""
    if found := find_download(store, source):
        return found
    copy = _copy_of(store, source)
    with replacing(copy, via=store.scratch) as draft:
        if source.query:
            with draft.open("wb") as file:
                write_rows(source, settings, file, store.scratch)
        else:
            source = _fetch_whole(source, draft)
    if source.version:
        store.remember(f"download {copy.name}", _stamp(source, copy), True)
    return copy


@contextmanager
def open_remote(source: Source, settings: IngestSettings) -> Iterator[IO[bytes]]:
    """Read from the start of a source without downloading the rest. A database's rows must all be sorted first."""
    if source.query:
        with tempfile.TemporaryFile() as rows:
            write_rows(source, settings, rows, None)
            rows.seek(0)
            yield rows
    else:
        with _open_file(source.location) as file:
            yield file


@contextmanager
def _open_file(url: str) -> Iterator[IO[bytes]]:
    answers: list[requests.Response] = []
    with open_url(url, answers.append) as file:
        head = file.read(web_sources.HEAD_BYTES)
        for response in answers:
            web_sources.require_corpus(url, response, head)
        start = io.BytesIO(head)
        yield io.BufferedReader(Tap(lambda size: start.read(size) or file.read(size)))


def _fetch_whole(source: Source, draft: Path) -> Source:
    """Returns the source with the version that was fetched, or with none if that is in doubt."""
    url = source.location
    try:
        with reaching(url):
            if is_http(url):
                with _open_file(url) as file, draft.open("wb") as copy:
                    shutil.copyfileobj(file, copy, _BLOCK_BYTES)
            else:
                fetch(url, draft)
        # A web server that tells no version may make each answer anew, and then no two need agree.
        is_dynamic = is_http(url) and not source.version
        if is_dynamic and draft.stat().st_size >= source.size:
            return source
        after = (web_sources if is_http(url) else buckets).describe(url)
    except MissingError:
        if source.named:
            raise
        raise StaleListingError(f"{redact(url)} vanished while it was read. Run again once it is at rest.") from None
    if (after.size, after.version) == (source.size, source.version):
        if draft.stat().st_size < source.size:
            raise TransientError(f"The download of {redact(url)} was cut off.")
        return source
    if is_dynamic:
        return source
    # The listing may be old, or the server may tell a new version each time. Only the bytes can settle it.
    with _open_file(url) as again, draft.open("r+b") as copy:
        if any(again.read(len(block)) != block for block in iter(lambda: copy.read(_BLOCK_BYTES), b"")):
            raise TransientError(f"{redact(url)} changed while it was downloaded.")
        if again.read(1):
            # It is a log that has grown since, unless the copy is shorter than the file has ever been.
            size = copy.tell()
            if size < source.size or not copy.truncate(end_of_records(copy, size, source.name)):
                raise TransientError(f"The download of {redact(url)} was cut off.")
    return source._replace(version=None)


def _copy_of(store: Store, source: Source) -> Path:
    """One place whatever the credentials and the query, so that a new token leaves no old copy behind."""
    address = source.location.partition("?")[0] if is_http(source.location) else source.location
    return store.downloads / digest_of([redact(address), source.name])


def _stamp(source: Source, copy: Path) -> list[object]:
    """The rest of the query chooses the file, but a signature only grants access to it."""
    address, _, query = source.location.partition("?")
    parts = query.split("&")
    if any(map(_SIGNATURE.match, parts)):
        parts = [part for part in parts if not _SIGNING.match(part)]
    return [address, parts, source.version, stamp_of(copy.stat())]
