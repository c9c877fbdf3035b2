"""A group's files as they are at one moment: where they lie, their digests, and whether they have changed since.

A file that only grows, such as a log, is taken up to the last whole record that it had at that moment.
"""

import hashlib
import io
import logging
import os
import time
from collections.abc import Sequence
from typing import IO

from wordvec_tasks.core.errors import DataError, StaleListingError, TransientError
from wordvec_tasks.stages.ingest.boundaries import Span, Spans, end_of_records
from wordvec_tasks.stages.ingest.sources import Source
from wordvec_tasks.stages.ingest.unpacking import is_packed, suffix_of
from wordvec_tasks.store.files import Stamp, is_settled, stamp_of
from wordvec_tasks.store.keys import digest_of
from wordvec_tasks.store.store import Store

log = logging.getLogger("wordvec")

QUIET_SECONDS = 0.5
"""A file that has not changed for so long counts as finished."""
REWRITE_SECONDS = 15.0
"""How long to wait for a file that is written anew, before it counts as a log that has started afresh."""

_POLL_SECONDS = 0.01
_SMALL_BYTES = 1 << 16


class UnfinishedRecordError(TransientError):
    """A file grew after all, so its last line was not whole. The snapshot now ends before it, and can be read again."""


class Snapshot:
    """Paths are strings here: making a Path would cost more than reading a small file."""

    def __init__(self, sources: Sequence[Source], paths: Sequence[str]) -> None:
        self.sources = list(sources)
        """With the sizes that are read."""
        self.digests: list[str | None] = []
        """None for a file that may not be read."""
        self.earlier: dict[int, str] = {}
        """For each file that starts with all that was read of it the last time, the digest of that."""
        self._paths = paths
        self._subject = digest_of(os.fsencode("\0".join(paths)).hex())
        self._last_time: list[tuple[int, str]] = []
        self._logs: set[int] = set()
        self._shortened: set[int] = set()
        self._take_stamps()

    def digest(self, store: Store, *, remember: bool = True) -> None:
        """Hash the files, unless their stamps are the ones that the store remembers."""
        if known := store.recall(f"sources {self._subject}", self._stamps):
            self.digests = known
            return
        self._last_time = store.recall(f"last read {self._subject}", None) or []
        grown = self._hash_all()
        # A file that comes to rest was being saved, and all of it is wanted.
        if not all(map(self._keeps_growing, grown)):
            self._take_stamps()
            grown = self._hash_all()
        for index in grown:
            self._take_as_log(index)
        if remember and not grown and all(self._settled) and all(self.digests):
            store.remember(f"sources {self._subject}", self._stamps, self.digests)

    def note_read(self, store: Store) -> None:
        """Let the next snapshot tell which files only grew."""
        read = [[source.size, digest] for source, digest in zip(self.sources, self.digests, strict=True)]
        if store.recall(f"last read {self._subject}", None) != read:
            store.remember(f"last read {self._subject}", None, read)

    def open(self, index: int, spans: Sequence[Span] = ()) -> IO[bytes]:
        """The file as far as it is taken, or only these spans of it."""
        file, size = self._open_raw(index), self.sources[index].size
        if spans or size > _SMALL_BYTES:
            return io.BufferedReader(Spans(file, spans or [(0, size)], lambda: self._shortened.add(index)))
        with file:
            content = file.read(size)
        if len(content) < size:
            self._shortened.add(index)
        return io.BufferedReader(io.BytesIO(content))

    def check(self, *, looked_damaged: bool = False) -> None:
        """Raise TransientError unless every file still starts with the content that was hashed."""
        unfinished = None
        for index, source in enumerate(self.sources):
            grew = self._has_grown(index)
            if index in self._shortened:
                raise self.changed(index)
            if grew and index not in self._logs:
                # Watching also shows a file that is written anew over and over, since that one shrinks.
                if not self._keeps_growing(index) and self._is_rewritten(index):
                    raise self.changed(index)
                self._take_as_log(index)
                unfinished = source if self.sources[index].size < source.size else unfinished
            elif (grew or not self._settled[index]) and self._hashes(index, [source.size]) != [self.digests[index]]:
                raise self.changed(index)
        if unfinished:
            raise UnfinishedRecordError(f"{unfinished.name} grew while it was read.")
        for index in self._logs if looked_damaged else ():
            # A packed file or a JSON array is not whole until its writer has finished.
            with self.open(index) as file:
                head = file.read(512)
            if is_packed(head) or suffix_of(self.sources[index].name) in ("json", "xml"):
                raise self.changed(index)

    def changed(self, index: int) -> TransientError:
        return TransientError(f"{self.sources[index].name} changed while it was read. Run again once it is at rest.")

    def _take_stamps(self) -> None:
        self._stamps = [self._stamp(index) for index in range(len(self._paths))]
        self._settled = [is_settled(stamp) for stamp in self._stamps]
        self.sources = [s._replace(size=stamp[0]) for s, stamp in zip(self.sources, self._stamps, strict=True)]

    def _hash_all(self) -> list[int]:
        """Returns the files that have grown since they were stamped."""
        self.digests, self.earlier = [], {}
        for index, source in enumerate(self.sources):
            size, digest = self._last_time[index] if self._last_time else (0, "")
            start, whole = self._hashes(index, [min(size, source.size), source.size])
            self.digests.append(whole)
            if start and start == digest:
                self.earlier[index] = digest
        # Only time tells whether a new version, or a last line with no line end, is still being written.
        for index, source in enumerate(self.sources):
            is_fresh = not (self._settled[index] or source.remote) and self.digests[index]
            if is_fresh and (self._is_rewritten(index) or self._end(index) < source.size):
                age = (time.time_ns() - self._stamps[index][2]) / 1e9
                time.sleep(min(max(QUIET_SECONDS - age, 0), QUIET_SECONDS))
        return [index for index in range(len(self.sources)) if self._has_grown(index)]

    def _is_rewritten(self, index: int) -> bool:
        return bool(self._last_time) and index not in self.earlier

    def _keeps_growing(self, index: int) -> bool:
        is_rewritten = self._is_rewritten(index)
        rest = max(QUIET_SECONDS, 2.0) if is_rewritten else QUIET_SECONDS
        began = grew = time.monotonic()
        size = self._stamp(index)[0]
        while time.monotonic() - grew < rest:
            time.sleep(_POLL_SECONDS)
            before, size = size, self._stamp(index)[0]
            if size < before:
                raise self.changed(index)
            if size > before and (grew := time.monotonic()) - began >= (REWRITE_SECONDS if is_rewritten else rest):
                return True
        return False

    def _take_as_log(self, index: int) -> None:
        source, end = self.sources[index], self._end(index)
        records, whole = self._hashes(index, [end, source.size])
        if whole != self.digests[index]:
            raise self.changed(index)
        self._logs.add(index)
        self.sources[index], self.digests[index] = source._replace(size=end), records
        log.info(
            "%s is being written. Its first %s bytes are read, and the next run reads on.", source.name, f"{end:,}"
        )

    def _has_grown(self, index: int) -> bool:
        """Any other change is an error."""
        then, now = self._stamps[index], self._stamp(index)
        if now != then and (now[0] <= then[0] or now[3] != then[3]):
            raise self.changed(index)
        return now != then

    def _end(self, index: int) -> int:
        with self._open_raw(index) as file:
            return end_of_records(file, self.sources[index].size, self.sources[index].name)

    def _hashes(self, index: int, sizes: list[int]) -> list[str | None]:
        """The digests of the file's first bytes, for each of some rising sizes, in one pass."""
        # `hashlib.file_digest` clears a large buffer for every file, however small.
        digest, place = hashlib.sha256(), 0
        found: list[str | None] = []
        try:
            with self._open_raw(index) as file:
                for size in sizes:
                    while place < size:
                        if not (block := file.read(min(size - place, 1 << 18))):
                            raise self.changed(index)
                        digest.update(block)
                        place += len(block)
                    found.append(digest.hexdigest())
        except DataError:
            return [None] * len(sizes)
        return found

    def _open_raw(self, index: int) -> IO[bytes]:
        try:
            return open(self._paths[index], "rb", buffering=8192)  # noqa: PTH123
        except FileNotFoundError:
            raise self._vanished(index) from None
        except PermissionError as error:
            message = f"{self.sources[index].name}: {error.strerror}. Allow reading, or add it to ingest.exclude."
            raise DataError(message) from None

    def _stamp(self, index: int) -> Stamp:
        try:
            return stamp_of(os.stat(self._paths[index]))  # noqa: PTH116
        except FileNotFoundError:
            raise self._vanished(index) from None

    def _vanished(self, index: int) -> StaleListingError:
        name = self.sources[index].name
        return StaleListingError(f"{name} vanished while it was read. Run again once it is at rest.")
