"""The workspace's ledgers of ids. Each fresh start begins a new one, and a rollback may return to an old one."""

from contextlib import suppress
from pathlib import Path

from wordvec_tasks.compute.ledger import Ledger
from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.query.words import Words
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.store.files import replacing, sync
from wordvec_tasks.workspace.history import History


def ledger_of(workspace: Workspace, release: Words) -> Ledger:
    """The ledger in whose numbering the release is, with the release's ids entered and saved.

    The caller holds the workspace's lock.
    """
    key, files = workspace.secret(), sorted(workspace.ledgers.glob("[0-9]*"), key=lambda file: -file.stat().st_size)
    for file in files:
        stored = Ledger(key, file.read_bytes())
        if ledger := stored.with_words(release.words):
            return ledger if ledger.digests == stored.digests else _saved(ledger, file)
    ledger = Ledger(key).with_words(release.words) or Ledger(key)
    # Releases from before the ledger may have handed out further ids, and then been rolled back.
    for id in reversed(History(workspace).release_ids()):
        with suppress(ReleaseError):
            ledger = ledger.with_words(Words(Reader.of_folder(workspace.releases / id)).words) or ledger
    return _saved(ledger, workspace.ledgers / f"{len(files)}-{release.id}")


def _saved(ledger: Ledger, file: Path) -> Ledger:
    with replacing(file, via=file.parent.parent) as draft:
        draft.write_bytes(ledger.digests)
        sync(draft)
    sync(file.parent)
    return ledger
