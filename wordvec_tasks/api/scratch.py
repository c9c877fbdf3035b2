"""Temporary folders that only their owner can read, and that do not outlast a killed process for long."""

import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from wordvec_tasks.release.locks import try_lock

_PREFIX = "wordvec-analyze-"
_LOCK = "lock"


class Scratch:
    """The folder is locked while this object lives. The system frees the lock however the process ends."""

    def __init__(self) -> None:
        _remove_abandoned()
        # It gets the name that others look for only once it is locked.
        fresh = Path(tempfile.mkdtemp(prefix="."))
        lock = try_lock(fresh / _LOCK)
        self.folder = fresh.rename(fresh.with_name(_PREFIX + fresh.name[1:]))
        weakref.finalize(self, _remove, self.folder, lock, os.getpid())


def _remove(folder: Path, lock: BinaryIO | None, owner: int) -> None:
    if lock:
        lock.close()
    # A forked worker has a copy of the object, and must leave the folder to its parent.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid() and (lock := try_lock(folder / _LOCK)):
                _remove(folder, lock, os.getpid())
