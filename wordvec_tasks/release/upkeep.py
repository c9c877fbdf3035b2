"""Verifying, promoting and removing releases. Whoever changes a workspace holds its lock."""

import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from wordvec_tasks.compute.threads import spread
from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.core.urls import redact
from wordvec_tasks.release.locks import try_lock
from wordvec_tasks.release.manifest import is_release_id
from wordvec_tasks.release.workspace import Workspace, read_manifest
from wordvec_tasks.store.files import sha256_of, temporary_in

# A memo only saves hashing a file again, and nothing says when its file is gone for good.
_MEMO_LIFE_SECONDS = 30 * 24 * 3600


def verify(workspace: Workspace, id: str) -> list[str]:
    """Hash every file of the release afresh, and say what is wrong with it."""
    folder = workspace.releases / id
    try:
        manifest = read_manifest(folder)
    except ReleaseError as error:
        return [str(error)]

    def problem(name: str) -> str | None:
        if not (folder / name).is_file():
            return f"{name} is missing"
        return None if sha256_of(folder / name) == manifest.files[name] else f"{name} was altered"

    problems = [found for found in spread(problem, manifest.files) if found]
    # Readers find parts by their pattern, so a stray one would be taken for data.
    parts = (part.relative_to(folder).as_posix() for part in folder.glob("*/part-*.parquet"))
    problems += [f"{name} does not belong to it" for name in sorted(parts) if name not in manifest.files]
    return problems if manifest.id == id else [*problems, f"its manifest is that of {manifest.id}"]


def promote(workspace: Workspace, id: str, mirror: str | None = None) -> None:
    """Make a whole release `latest`, whatever its checks said. Going back marks the one that is left."""
    if problems := verify(workspace, id):
        raise ReleaseError(f"release {id} is damaged and was not promoted: {'; '.join(problems)}")
    status = workspace.status(id)
    left = workspace.latest_id()
    if left and workspace.status(left).published > status.published:
        workspace.set_status(left, replace(workspace.status(left), rolled_back=True))
    status = replace(status, mirror=mirror and redact(mirror), workspace=str(workspace.root))
    workspace.set_status(id, replace(status, held=None, rolled_back=False))
    workspace.point_latest_at(id)
    if mirror:
        from wordvec_tasks.release.mirror import Mirror  # fsspec is slow to import.

        Mirror(mirror).push(workspace.releases / id)


@dataclass(frozen=True)
class Collected:
    removed: list[str]
    kept: list[str]
    in_use: list[str]
    """Kept only because a reader has them open."""
    freed_bytes: int


def collect_garbage(workspace: Workspace, keep: int | None, extended: str | None = None) -> Collected:
    """Keep the `keep` newest releases (all, if None), and the stored files that they need.

    Those that were held or rolled back take no place from the others, which a rollback needs. `latest` always stays,
    and so does the release that `extended`, the setting `vocabulary.extend`, names.
    """
    ids, latest = workspace.release_ids(), workspace.latest_id()
    needs = {id: _files_of(workspace, id) for id in ids}
    removed, in_use = [], []
    freed = 0
    newest = ids[::-1]
    accepted = [id for id in newest if id != latest and workspace.status(id).is_accepted]
    wanted = {latest, *newest[:keep], *[latest, *accepted][:keep]}
    for id in ids:
        if id in wanted or (extended and id.startswith(extended)):
            continue
        with ExitStack() as stack:
            if (no_readers := try_lock(workspace.readers_lock(id))) is None:
                in_use.append(id)
                continue
            stack.enter_context(no_readers)
            # Renamed first, so that a crash leaves no part of it under its id.
            doomed = (workspace.releases / id).rename(stack.enter_context(temporary_in(workspace.releases)))
            freed += sum(map(_bytes_freed_by_removing, doomed.rglob("*")))
            removed.append(id)

    kept = [id for id in ids if id not in removed]
    for status in workspace.statuses.glob("*"):
        if is_release_id(owner := status.name.partition(".")[0]) and owner not in kept:
            status.unlink()
    # Only the next run's likely starting points keep their intermediate files.
    starts = [id for id in kept if id in (latest, kept[-1])]
    caches = [workspace.status(id).cache for id in starts]
    freed += _sweep_store(workspace, set().union(*caches, *(needs[id] for id in kept)))
    freed += _sweep_downloads(workspace, starts)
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


def _sweep_downloads(workspace: Workspace, ids: list[str]) -> int:
    """Remove the copies of remote sources that these releases were not made from."""
    wanted: set[str] = set()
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
