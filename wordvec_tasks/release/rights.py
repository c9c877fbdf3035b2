"""Who may enter the folders that hold a corpus's text. What lies inside them follows the umask."""

import logging
import os
import stat
from collections.abc import Sequence
from pathlib import Path

log = logging.getLogger("wordvec")

OWNER_ONLY = 0o700


def make_private_folder(path: Path) -> None:
    """A folder that exists already keeps the rights that the user gave it."""
    path.mkdir(OWNER_ONLY, parents=True, exist_ok=True)


def close_if_left_open(root: Path, ours: Sequence[Path]) -> None:
    """Version 0.1.0 left its folders open to all users. Close them, unless someone has chosen their rights since.

    `ours` are the entries that wordvec makes in `root`. If it has others, only our folders are closed.
    """
    folders = [path for path in ours if path.is_dir() and not path.is_symlink()]
    status = root.stat()
    untouched = not status.st_mode & stat.S_ISGID and all(path.stat().st_mode == status.st_mode for path in folders)
    if folders and untouched and status.st_mode & stat.S_IROTH and status.st_uid == os.geteuid():
        closed = [root] if set(root.iterdir()) <= set(ours) else folders
        for folder in closed:
            folder.chmod(OWNER_ONLY)
        log.warning(
            "Every user of this machine could read %s, and now only you can. To undo that, run `chmod %o %s`.",
            *(root, stat.S_IMODE(status.st_mode), " ".join(map(str, closed))),
        )
