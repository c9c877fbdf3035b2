"""A group's files as they are at one moment: where they lie, their digests, and whether they have changed since."""

import hashlib
import os
from collections.abc import Sequence
from typing import IO

from wordvec_tasks.core.errors import DataError, StaleListingError, TransientError
from wordvec_tasks.stages.ingest.sources import Source
from wordvec_tasks.store.files import Stamp, is_settled, stamp_of
from wordvec_tasks.store.keys import digest_of
from wordvec_tasks.store.store import Store


class Snapshot:
    """Paths are strings here: making a Path would cost more than reading a small file."""

    def __init__(self, sources: Sequence[Source], paths: Sequence[str]) -> None:
        self._paths = paths
        self._names = [source.name for source in sources]
        self._stamps = [self._stamp(index) for index in range(len(paths))]
        self._settled = [is_settled(stamp) for stamp in self._stamps]
        self.sources = [source._replace(size=stamp[0]) for source, stamp in zip(sources, self._stamps, strict=True)]
        self.digests: list[str | None] = []
        """None for a file that may not be read."""

    def digest(self, store: Store, *, remember: bool = True) -> None:
        """Hash the files, unless their stamps are the ones that the store remembers."""
        subject = "sources " + digest_of(os.fsencode("\0".join(self._paths)).hex())
        self.digests = store.recall(subject, self._stamps)
        if self.digests is None:
            self.digests = [self._sha256(index) for index in range(len(self._paths))]
            self._check_stamps()
            if remember and all(self._settled) and all(self.digests):
                store.remember(subject, self._stamps, self.digests)

    def open(self, index: int) -> IO[bytes]:
        try:
            return open(self._paths[index], "rb", buffering=8192)  # noqa: PTH123
        except FileNotFoundError:
            raise self._vanished(index) from None
        except PermissionError as error:
            message = f"{self._names[index]}: {error.strerror}. Allow reading, or add it to ingest.exclude."
            raise DataError(message) from None

    def check(self) -> None:
        """Raise TransientError unless every file still has the content that was hashed."""
        self._check_stamps()
        for index, settled in enumerate(self._settled):
            if not settled and self._sha256(index) != self.digests[index]:
                raise self._changed(index)

    def _check_stamps(self) -> None:
        for index, stamp in enumerate(self._stamps):
            if self._stamp(index) != stamp:
                raise self._changed(index)

    def _stamp(self, index: int) -> Stamp:
        try:
            return stamp_of(os.stat(self._paths[index]))  # noqa: PTH116
        except FileNotFoundError:
            raise self._vanished(index) from None

    def _sha256(self, index: int) -> str | None:
        # `hashlib.file_digest` clears a large buffer for every file, however small.
        digest = hashlib.sha256()
        try:
            with self.open(index) as file:
                while block := file.read(1 << 16):
                    digest.update(block)
        except DataError:
            return None
        return digest.hexdigest()

    def _changed(self, index: int) -> TransientError:
        return TransientError(f"{self._names[index]} changed while it was read. Run again once it is at rest.")

    def _vanished(self, index: int) -> StaleListingError:
        return StaleListingError(f"{self._names[index]} vanished while it was read. Run again once it is at rest.")
