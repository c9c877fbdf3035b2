"""Files under their SHA-256, and records that map a cache key to such files."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson

from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.files import Stamp, is_settled, replacing, sha256_of, stamp_of, temporary_in
from wordvec_tasks.store.keys import digest_of


class Store:
    """Safe for many threads and processes: every write is a rename, and a record is written after its files."""

    def __init__(self, root: Path | str) -> None:
        self.root = Path(root).absolute()
        self.objects = self.root / "objects"
        self.records = self.root / "records"
        self.memos = self.root / "memos"
        self.downloads = self.root / "downloads"
        self.scratch = self.root / "scratch"
        self._written: dict[str, Stamp] = {}
        """The stamp of each file that this object stored. It need not be hashed again."""

    def path(self, digest: str) -> Path:
        return self.objects / digest

    def draft(self) -> AbstractContextManager[Path]:
        """A temporary file name on the store's file system, to write to and then `adopt`."""
        return temporary_in(self.scratch)

    def adopt(self, draft: Path) -> str:
        """Move a finished draft into the store, read-only, and return its digest."""
        digest = sha256_of(draft)
        if not self.holds(digest):
            draft.chmod(draft.stat().st_mode & 0o444)
            self.objects.mkdir(exist_ok=True)
            draft.replace(self.path(digest))
            self._written[digest] = stamp_of(self.path(digest).stat())
        return digest

    def put(self, write: Callable[[Path], object]) -> str:
        """Store the file that `write` makes, and return its digest."""
        with self.draft() as draft:
            write(draft)
            return self.adopt(draft)

    def holds(self, digest: str) -> bool:
        """Whether the file is there and unaltered."""
        try:
            path = self.path(digest)
            return self._written.get(digest) == stamp_of(path.stat()) or self.digest_of_file(path) == digest
        except FileNotFoundError:
            return False

    @contextmanager
    def linking(self, digests: Iterable[str]) -> Iterator[None]:
        """Making or removing a hard link changes a file's ctime, and the next run would hash every such file again."""
        stamps = {digest: stamp_of(path.stat()) for digest in digests if (path := self.path(digest)).exists()}
        whole = [d for d, stamp in stamps.items() if self._written.get(d) == stamp or self.recall(d, stamp) == d]
        yield
        for digest in whole:
            before, now = stamps[digest], stamp_of(self.path(digest).stat())
            if now != before and now[:2] == before[:2]:
                self.remember(digest, now, digest)

    def digest_of_file(self, path: Path) -> str:
        """Hashed again only if the file has been touched since the last time."""
        stamp = stamp_of(path.stat())
        digest: str | None = self.recall(path.name, stamp)
        if digest is None:
            settled, digest = is_settled(stamp), sha256_of(path)
            if settled:
                # A dry run may be looking at a workspace that it cannot write to.
                with suppress(OSError):
                    self.remember(path.name, stamp, digest)
        return digest

    def find(self, key: str) -> Artifact | None:
        """What was built for `key`, if every file of it is still whole."""
        record = self.read(self.records / key)
        if record is None or not all(map(self.holds, record["files"].values())):
            return None
        return Artifact(record["files"], record["stats"], built=0, cached=record["shards"])

    def cached(self, key: str, build: Callable[[], Artifact]) -> Artifact:
        """Find the artifact for `key`, or else build and record it."""
        if found := self.find(key):
            return found
        made = build()
        self._write(self.records / key, {"files": made.files, "stats": made.stats, "shards": made.built + made.cached})
        return made

    def remember(self, subject: str, stamp: object, value: object) -> None:
        """Note a JSON fact about `subject`, such as a file's digest, that holds for as long as `stamp` does."""
        self._write(self.memos / digest_of(subject), {"stamp": digest_of(stamp), "value": value})

    def recall(self, subject: str, stamp: object) -> Any:
        """What was remembered under this very stamp, or None."""
        memo = self.read(self.memos / digest_of(subject))
        return memo["value"] if memo and memo["stamp"] == digest_of(stamp) else None

    def read(self, record: Path) -> Any:
        """A record's or memo's content, or None if it is missing or damaged."""
        try:
            checksum, content = orjson.loads(record.read_bytes())
        except (FileNotFoundError, ValueError, TypeError):
            return None
        return content if checksum == digest_of([record.name, content]) else None

    def _write(self, record: Path, content: object) -> None:
        with replacing(record, via=self.scratch) as draft:
            draft.write_bytes(orjson.dumps([digest_of([record.name, content]), content]))
