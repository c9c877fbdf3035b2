"""Locks that the operating system holds, and so frees however a process ends."""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

log = logging.getLogger("wordvec")


def try_lock(path: Path) -> BinaryIO | None:
    """The file, locked exclusively until it is closed, or None if someone else holds it."""
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


@contextmanager
def locked(path: Path, waiting_for: str) -> Iterator[None]:
    """Hold the file exclusively; if that means waiting, say so first."""
    file = try_lock(path)
    if file is None:
        log.warning("Waiting for %s to finish.", waiting_for)
        file = path.open("ab")
    with file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def share(path: Path) -> int:
    """A descriptor that holds the file together with other readers, until it is closed. Needs no write access."""
    descriptor = os.open(path, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    return descriptor
