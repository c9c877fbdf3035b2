"""The readers' copies of files from mirrors: a folder for each release, in the user's cache. Its size is bounded."""

import fcntl
import os
import time
import weakref
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wordvec_tasks.core.user_cache import user_cache
from wordvec_tasks.release.locks import share, try_lock
from wordvec_tasks.release.rights import OWNER_ONLY
from wordvec_tasks.store.files import remove, replacing, sha256_of
from wordvec_tasks.store.keys import digest_of

MOST_BYTES = 5_000_000_000
RELEASES_PER_MIRROR = 2
LIFE_SECONDS = 30 * 24 * 3600

_READERS = "readers"


class Downloads:
    """One release's files. They stay for as long as this object lives."""

    def __init__(self, mirror: str, release: str) -> None:
        with _managing() as root:
            self._folder = root / f"{digest_of(mirror)[:16]}-{release}"
            self._folder.mkdir(exist_ok=True)
            (self._folder / _READERS).touch()
            weakref.finalize(self, os.close, share(self._folder / _READERS))
        self._checked: set[str] = set()

    def file(self, digest: str, download: Callable[[Path], None]) -> Path:
        """A whole local copy. `download` is called only if no release in the cache has one, and checks what it gets."""
        path = self._folder / digest
        if digest not in self._checked and not (path.exists() and sha256_of(path) == digest):
            with replacing(path) as draft:
                if not self._borrow(digest, draft):
                    download(draft)
            with _managing() as root:
                _trim(root)
        self._checked.add(digest)
        return path

    def _borrow(self, digest: str, draft: Path) -> bool:
        for other in self._folder.parent.glob(f"*/{digest}"):
            # It may be removed meanwhile, or lie on a file system without hard links.
            with suppress(OSError):
                if sha256_of(other) == digest:
                    draft.hardlink_to(other)
                    return True
        return False


def forget_downloads(releases: Collection[str]) -> list[str]:
    """Remove this user's copies of these releases. Returns those that stay because a reader has them open."""
    if not any((user_cache() / name).exists() for name in ("downloads", "objects")):
        return []
    with _managing() as root:
        folders = {folder: folder.name.partition("-")[2] for folder in root.glob("*-*")}
        return sorted({id for folder, id in folders.items() if id in releases and not _remove_unless_open(folder)})


@contextmanager
def _managing() -> Iterator[Path]:
    """Only one process at a time makes or removes folders."""
    root = user_cache() / "downloads"
    user_cache().mkdir(OWNER_ONLY, parents=True, exist_ok=True)
    root.mkdir(OWNER_ONLY, exist_ok=True)
    with (root / "lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Version 0.1.0 kept its downloads there, open to all users and for ever.
        remove(user_cache() / "objects")
        yield root


def _trim(root: Path) -> None:
    """Keep the releases that were opened last."""
    opened = {folder: _opened(folder) for folder in root.glob("*-*")}
    sizes: dict[str, int] = {}
    kept: Counter[str] = Counter()
    for folder in sorted(opened, key=opened.__getitem__, reverse=True):
        mirror, with_it = folder.name.partition("-")[0], sizes | _sizes(folder)
        is_old = kept[mirror] >= RELEASES_PER_MIRROR or time.time() - opened[folder] > LIFE_SECONDS
        if not ((is_old or sum(with_it.values()) > MOST_BYTES) and _remove_unless_open(folder)):
            sizes = with_it
            kept[mirror] += 1


def _opened(folder: Path) -> float:
    return (folder / _READERS).stat().st_mtime if (folder / _READERS).exists() else 0


def _sizes(folder: Path) -> dict[str, int]:
    sizes = {}
    for file in folder.iterdir():
        # A reader may just have renamed its download.
        with suppress(FileNotFoundError):
            sizes[file.name] = file.stat().st_size
    return sizes


def _remove_unless_open(folder: Path) -> bool:
    if no_readers := try_lock(folder / _READERS):
        with no_readers:
            remove(folder)
    return no_readers is not None
