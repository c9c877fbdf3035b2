"""The workspace's ledgers of ids. Each fresh start begins a new one, and a rollback may return to an old one.

The caller holds the workspace's lock.
"""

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
    """The ledger whose numbering the release follows. It is made if there is none yet."""
    return _find(workspace, release)[1]


def enter_ids(workspace: Workspace, release: Words, parent: str) -> None:
    """Note the ids of a new release in its parent's ledger, before anyone can read them."""
    file, ledger = _find(workspace, _words(workspace, parent))
    _save(workspace, release.id, file, ledger.with_words(release.words) or ledger)


def _find(workspace: Workspace, release: Words) -> tuple[Path, Ledger]:
    key, note = workspace.secret(), workspace.spare(release.id, "ledger")
    files = sorted(workspace.ledgers.glob("*"), key=lambda file: -file.stat().st_size)
    named = [file for file in files if note.exists() and file.name.encode() == note.read_bytes()]
    # A release that was built cold, or by version 0.1.0, names none. Any ledger that agrees with it will do.
    for file in [*named, *files]:
        if ledger := Ledger(key, file.read_bytes()).with_words(release.words):
            return file, _save(workspace, release.id, file, ledger)
    ledger = Ledger(key).with_words(release.words) or Ledger(key)
    # Releases from before the ledger may have handed out further ids, and then been rolled back.
    for id in reversed(History(workspace).release_ids()):
        with suppress(ReleaseError):
            ledger = ledger.with_words(_words(workspace, id).words) or ledger
    file = workspace.ledgers / f"{len(files)}-{release.id}"
    return file, _save(workspace, release.id, file, ledger)


def _words(workspace: Workspace, id: str) -> Words:
    return Words(Reader.of_folder(workspace.releases / id))


def _save(workspace: Workspace, id: str, file: Path, ledger: Ledger) -> Ledger:
    for path, content in (file, ledger.digests), (workspace.spare(id, "ledger"), file.name.encode()):
        if not (path.exists() and path.read_bytes() == content):
            with replacing(path, via=workspace.statuses) as draft:
                draft.write_bytes(content)
                sync(draft)
            sync(path.parent)
    return ledger
