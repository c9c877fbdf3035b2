"""Writing a user's files whole or not at all."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wordvec_tasks.export.destination import checked_target, spare_inputs
from wordvec_tasks.query.model import Model
from wordvec_tasks.store.files import replacing, sync


@contextmanager
def writing(paths: Sequence[Path], release: Model | None = None) -> Iterator[list[Path]]:
    """Yield a name to write to for each path. No file is replaced until all are written.

    None may be a file that `release` was made from, or one that the next run would read.
    """
    if release:
        spare_inputs(paths, release)
    targets = [checked_target(path) for path in paths]
    with ExitStack() as stack:
        drafts = [stack.enter_context(replacing(target)) for target in targets]
        for draft, target in zip(drafts, targets, strict=True):
            if target.exists():
                draft.touch(0o600)
        yield drafts
        for draft, target in zip(drafts, targets, strict=True):
            sync(draft)
            _keep_rights(target, draft)


def _keep_rights(old: Path, new: Path) -> None:
    """A file that its owner has closed to others, or opened to a group, stays that way."""
    with suppress(FileNotFoundError):
        status = old.stat()
        # Only a member may give a file to a group, and some file systems have no rights at all.
        with suppress(OSError):
            os.chown(new, -1, status.st_gid)
        with suppress(OSError):
            new.chmod(stat.S_IMODE(status.st_mode))
