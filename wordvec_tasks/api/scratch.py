"""Temporary folders that only their owner can read, and that do not outlast a killed process for long."""

import fcntl
import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

_PREFIX = "wordvec-analysis-"


class Scratch:
    """The folder is locked while this object lives. The system frees the lock however the process ends."""

    def __init__(self) -> None:
        _remove_abandoned()
        # It gets the name that others look for only once it is locked.
        fresh = Path(tempfile.mkdtemp(prefix="."))
        lock = _lock(fresh)
        self.folder = fresh.rename(fresh.with_name(_PREFIX + fresh.name[1:]))
        weakref.finalize(self, _remove, self.folder, lock, os.getpid())


def _lock(folder: Path) -> int:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _remove(folder: Path, lock: int, owner: int) -> None:
    # A forked worker has a copy of the object, and must leave the folder to its parent.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
    os.close(lock)


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid():
                _remove(folder, _lock(folder), os.getpid())
