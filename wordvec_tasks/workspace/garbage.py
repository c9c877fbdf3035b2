"""Removing old releases and the stored files that only they need. The caller holds the workspace's lock."""

import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.release.locks import try_lock
from wordvec_tasks.release.manifest import is_release_id, read_manifest
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.store.files import temporary_in
from wordvec_tasks.workspace.history import History
from wordvec_tasks.workspace.runs import forget_runs, last_made
from wordvec_tasks.workspace.status import read_status

# A memo only saves hashing a file again, and nothing says when its file is gone for good.
_MEMO_LIFE_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Collected:
    removed: list[str]
    kept: list[str]
    in_use: list[str]
    """Kept only because a reader has them open."""
    freed_bytes: int


def collect_garbage(workspace: Workspace, keep: int | None, extended: str | None = None) -> Collected:
    """Keep the `keep` newest releases (all, if None), and the stored files that they need.

    Held and rolled-back releases do not count towards `keep`, so that a rollback always has a target. `latest` always
    stays, and so does the release that `extended`, the setting `vocabulary.extend`, names.
    """
    history = History(workspace)
    history.save()
    ids, latest = history.release_ids(), workspace.latest_id()
    needs = {id: _files_of(workspace, id) for id in ids}
    removed, in_use = [], []
    freed = 0
    # The last run may have made an earlier release again, which the promotion log does not show.
    newest = last_made(workspace)
    ids.sort(key=lambda id: id == newest)
    wanted = {latest, *ids[::-1][:keep], *history.accepted_ids()[::-1][:keep]}
    for id in ids:
        if id in wanted or (extended and id.startswith(extended)):
            continue
        with ExitStack() as stack:
            if (no_readers := try_lock(workspace.readers_lock(id))) is None:
                in_use.append(id)
                continue
            stack.enter_context(no_readers)
            stack.enter_context(workspace.store.linking(needs[id] & needs.get(latest or id, set())))
            # Renamed first, so that a crash leaves no part of it under its id.
            doomed = (workspace.releases / id).rename(stack.enter_context(temporary_in(workspace.releases)))
            freed += sum(map(_bytes_freed_by_removing, doomed.rglob("*")))
            removed.append(id)

    kept = [id for id in ids if id not in removed]
    for status in workspace.statuses.glob("*"):
        if is_release_id(owner := status.name.partition(".")[0]) and owner not in kept:
            status.unlink()
    forget_runs(workspace, kept)
    # Only the next run's likely starting points keep their intermediate files.
    starts = [id for id in kept if id in (latest, kept[-1])]
    cache = {digest for id in starts for digest in read_status(workspace, id).cache}
    freed += _sweep_store(workspace, cache.union(*(needs[id] for id in kept)))
    freed += _sweep_downloads(workspace, starts, cache)
    return Collected(removed, kept, in_use, freed)


def _files_of(workspace: Workspace, id: str) -> set[str]:
    # Without a manifest the release loses its cache, but no file: its hard links hold them.
    with suppress(ReleaseError):
        return set(read_manifest(workspace.releases / id).files.values())
    return set()


def _sweep_store(workspace: Workspace, needed: set[str]) -> int:
    store = workspace.store
    for record in store.records.glob("*"):
        content = store.read(record)
        if content is None or not needed.issuperset(content["files"].values()):
            record.unlink()
    for memo in store.memos.glob("*"):
        if time.time() - memo.stat().st_mtime > _MEMO_LIFE_SECONDS:
            memo.unlink()
    freed = 0
    for stored in store.objects.glob("*"):
        if stored.name not in needed:
            freed += _bytes_freed_by_removing(stored)
            stored.unlink()
    return freed


def _sweep_downloads(workspace: Workspace, ids: list[str], cache: set[str]) -> int:
    """Remove the copies of remote sources that the runs of these releases did not list."""
    wanted: set[str | None] = set(cache)
    for id in ids:
        with suppress(ReleaseError):
            wanted.update(source["sha256"] for source in read_manifest(workspace.releases / id).sources)
    freed = 0
    for copy in workspace.store.downloads.glob("*"):
        if workspace.store.digest_of_file(copy) not in wanted:
            freed += _bytes_freed_by_removing(copy)
            copy.unlink()
    return freed


def _bytes_freed_by_removing(path: Path) -> int:
    status = path.stat()
    return status.st_size if path.is_file() and status.st_nlink == 1 else 0
