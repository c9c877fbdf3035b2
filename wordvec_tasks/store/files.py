"""File operations that a crash cannot leave half done."""

import hashlib
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

TEMPORARY = ".tmp-"

# Time stamps tick as slowly as every 2 s, so a second edit that soon after the first may not move them.
_SETTLED_NS = 2_000_000_000

# Linux caches a larger write in huge pages, and a virtual machine may take ten times as long to supply those.
_WRITE_BYTES = 1 << 18

Stamp = tuple[int, int, int, int]


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp_of(status: os.stat_result) -> Stamp:
    """What changes whenever a file's bytes do. Unlike mtime, ctime cannot be set back."""
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def is_settled(stamp: Stamp) -> bool:
    """Whether any further edit is sure to change the stamp."""
    return time.time_ns() - stamp[2] > _SETTLED_NS


@contextmanager
def temporary_in(folder: Path) -> Iterator[Path]:
    """A fresh name in `folder`; whatever is left under it is removed."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{TEMPORARY}{uuid.uuid4().hex}"
    try:
        yield path
    finally:
        remove(path)


def remove(path: Path) -> None:
    """A file, link or whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path, via: Path | None = None) -> Iterator[Path]:
    """Yield a name to write to, in the folder `via` or beside `path`. It takes the place of `path` on success."""
    with temporary_in(via or path.parent) as draft:
        yield draft
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)


def write_in_slices(file: IO[bytes], content: memoryview) -> None:
    file.writelines(content[start : start + _WRITE_BYTES] for start in range(0, len(content), _WRITE_BYTES))


def write_private(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Write a file that never has wider rights than `mode`, not even for a moment."""
    with replacing(path) as draft:
        draft.touch(mode)
        draft.write_bytes(content)
        sync(draft)
    sync(path.parent)


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
