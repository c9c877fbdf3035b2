"""Where a workspace keeps its store, its releases and the pointer to the latest one."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.core.urls import is_url
from wordvec_tasks.release.locks import locked
from wordvec_tasks.release.manifest import MANIFEST, MIRROR_POINTER, is_release_id, read_manifest
from wordvec_tasks.release.rights import close_if_left_open, make_private_folder
from wordvec_tasks.store.files import TEMPORARY, remove, replacing, sync, temporary_in, write_private
from wordvec_tasks.store.store import Store

MARKER = ".wordvec-workspace"
LATEST = "latest"
PREVIOUS = "previous"


def is_mirror(location: str) -> bool:
    """Whether a place that is opened like a workspace is a mirror instead."""
    folder = Path(location).expanduser()
    return is_url(location) or ((folder / MIRROR_POINTER).is_file() and not (folder / MARKER).exists())


class Workspace:
    def __init__(self, root: Path | str) -> None:
        self.root = Path(root).expanduser().absolute()
        self.store = Store(self.root / "store")
        self.releases = self.root / "releases"
        self.statuses = self.root / "status"
        self.log = self.statuses / "promotions.jsonl"
        self.policies = self.statuses / "policies.json"
        self.ledgers = self.statuses / "ids"
        self.history = self.root / "history"
        self.latest = self.root / LATEST
        self.reserved = [self.store.root, self.releases, self.statuses, self.history, self.latest, self.root / MARKER]

    def exists(self) -> bool:
        # A copy may have left out hidden files.
        return (self.root / MARKER).exists() or any(
            (self.releases / id / MANIFEST).exists() for id in self.release_ids()
        )

    def create(self) -> None:
        if self.root.exists() and not self.root.is_dir():
            raise SettingsError(f"the workspace {self.root} is a file; choose a folder with --workspace")
        # `gc` there would delete this workspace.
        place = self.root.resolve()
        for outer in (Workspace(folder) for folder in place.parents if os.path.lexists(folder / MARKER)):
            if any(map(place.is_relative_to, outer.reserved)):
                raise SettingsError(f"{self.root} lies among the files of the workspace {outer.root}; choose another")
        taken = [path.name for path in self.reserved if os.path.lexists(path)]
        if taken and not self.exists():
            raise SettingsError(f"{self.root} is no workspace, and has its own {taken[0]}; choose another --workspace")
        make_private_folder(self.root)
        with (self.root / MARKER).open("ab") as marker:
            # Version 0.1.0 left it empty.
            if not marker.tell():
                close_if_left_open(self.root, self.reserved)
                marker.write(b"This folder is a wordvec workspace.\n")
        for folder in self.releases, self.statuses, self.history:
            folder.mkdir(exist_ok=True)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Be the only writer, and begin by clearing away what a killed one left."""
        self.create()
        with locked(self.root / MARKER, f"another command in {self.root}"):
            for folder in self.root, self.releases, self.statuses, self.ledgers, self.store.scratch:
                for leftover in folder.glob(TEMPORARY + "[0-9a-f]" * 32):
                    remove(leftover)
            yield

    def secret(self) -> bytes:
        """The workspace's key, which is made on first use. The caller holds the lock."""
        path = self.statuses / "secret"
        if not path.exists():
            # A group that may run in the workspace needs the key too.
            write_private(path, secrets.token_bytes(32), 0o640 if self.root.stat().st_mode & stat.S_IWGRP else 0o600)
        return path.read_bytes()

    def release_ids(self) -> list[str]:
        return sorted(folder.name for folder in self.releases.glob("*") if is_release_id(folder.name))

    def latest_id(self) -> str | None:
        if self.latest.is_symlink():
            return self.latest.readlink().name
        # A copy of the workspace may have followed the link.
        return read_manifest(self.latest).id if (self.latest / MANIFEST).exists() else None

    def point_latest_at(self, id: str) -> None:
        with temporary_in(self.root) as displaced, replacing(self.latest) as link:
            link.symlink_to(Path(self.releases.name, id))
            if not self.latest.is_symlink() and (self.latest / MANIFEST).exists():
                self.latest.rename(displaced)
        sync(self.root)

    def status_file(self, id: str) -> Path:
        return self.statuses / f"{id}.json"

    def spare(self, id: str, name: str) -> Path:
        return self.statuses / f"{id}.{name}"

    def readers_lock(self, id: str) -> Path:
        """Readers hold this file together, and `gc` leaves the release alone while they do."""
        return self.statuses / f"{id}.readers"
