"""A corpus's folder: its store, its releases and the pointer to the latest one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import takewhile
from pathlib import Path

import orjson

from wordvec_tasks.core.errors import RUN_MENDS_IT, ReleaseError, SettingsError
from wordvec_tasks.release.locks import locked
from wordvec_tasks.release.manifest import MANIFEST, Manifest, is_release_id
from wordvec_tasks.store.files import TEMPORARY, remove, replacing, sync, temporary_in
from wordvec_tasks.store.store import Store

MARKER = ".wordvec-workspace"
LATEST = "latest"
PREVIOUS = "previous"


@dataclass(frozen=True)
class Status:
    """What the workspace knows about a release beyond its content, which never changes."""

    published: float = 0.0
    """When a run last made it, in seconds since the epoch."""
    sources: list[str] = field(default_factory=list)
    """That run's `ingest.sources`, as given and as absolute paths."""
    mirror: str | None = None
    """That run's `publish.to`, without credentials."""
    cache: list[str] = field(default_factory=list)
    """Stored files outside the release that the next run would reuse."""
    held: str | None = None
    """Why it did not become `latest`."""
    rolled_back: bool = False
    """Whether someone promoted an older release over it."""
    workspace: str = ""
    """Where the workspace lay then. A copy of it must not write to the original's mirror."""

    @property
    def is_accepted(self) -> bool:
        return not (self.held or self.rolled_back)


class Workspace:
    def __init__(self, root: Path | str) -> None:
        self.root = Path(root).expanduser().absolute()
        self.store = Store(self.root / "store")
        self.releases = self.root / "releases"
        self.statuses = self.root / "status"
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
        taken = [path.name for path in self.reserved if os.path.lexists(path)]
        if taken and not self.exists():
            raise SettingsError(f"{self.root} is no workspace, and has its own {taken[0]}; choose another --workspace")
        self.root.mkdir(parents=True, exist_ok=True)
        (self.root / MARKER).open("ab").close()
        for folder in self.releases, self.statuses, self.history:
            folder.mkdir(exist_ok=True)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Be the only writer, and begin by clearing away what a killed one left."""
        self.create()
        with locked(self.root / MARKER, f"another command in {self.root}"):
            for folder in self.root, self.releases, self.statuses, self.store.scratch:
                for leftover in folder.glob(TEMPORARY + "[0-9a-f]" * 32):
                    remove(leftover)
            yield

    def release_ids(self) -> list[str]:
        """Oldest first."""
        ids = (folder.name for folder in self.releases.glob("*") if is_release_id(folder.name))
        return sorted(ids, key=lambda id: (self.status(id).published, id))

    def latest_id(self) -> str | None:
        if self.latest.is_symlink():
            return self.latest.readlink().name
        # A copy of the workspace may have followed the link.
        return read_manifest(self.latest).id if (self.latest / MANIFEST).exists() else None

    def resolve(self, name: str | None) -> str:
        """The id that `latest`, `previous`, an id or the start of one stands for."""
        if name == PREVIOUS:
            return self._published_before(self.resolve(LATEST))
        if name in (None, LATEST):
            if found := self.latest_id():
                return found
            if self.release_ids():
                raise ReleaseError(f"{self.root} has no latest release; see `wordvec releases` and `wordvec promote`")
            raise ReleaseError(f"{self.root} has no release yet; make one with `wordvec run`, or name a --workspace")
        matches = [id for id in self.release_ids() if name and id.startswith(name)]
        if len(matches) != 1:
            problem = f"{len(matches)} releases start with" if matches else "there is no release"
            raise ReleaseError(f"{problem} {name!r} in {self.root}; `wordvec releases` lists them")
        return matches[0]

    def _published_before(self, id: str) -> str:
        """One that was held back or rolled back is passed over, since nobody wants to return to it."""
        earlier = takewhile(lambda other: other != id, self.release_ids())
        if good := [other for other in earlier if self.status(other).is_accepted]:
            return good[-1]
        raise ReleaseError(f"no release was published before {id}; name one that `wordvec releases` lists")

    def point_latest_at(self, id: str) -> None:
        with temporary_in(self.root) as displaced, replacing(self.latest) as link:
            link.symlink_to(Path(self.releases.name, id))
            if not self.latest.is_symlink() and (self.latest / MANIFEST).exists():
                self.latest.rename(displaced)
        sync(self.root)

    def status(self, id: str) -> Status:
        try:
            return Status(**orjson.loads((self.statuses / f"{id}.json").read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return Status()

    def set_status(self, id: str, status: Status) -> None:
        with replacing(self.statuses / f"{id}.json") as draft:
            draft.write_bytes(orjson.dumps(asdict(status)))
            sync(draft)

    def spare(self, id: str, name: str) -> Path:
        return self.statuses / f"{id}.{name}"

    def readers_lock(self, id: str) -> Path:
        """Readers hold this file together, and `gc` leaves the release alone while they do."""
        return self.statuses / f"{id}.readers"


def read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.from_bytes((folder / MANIFEST).read_bytes(), folder)
    except FileNotFoundError:
        raise ReleaseError(f"{folder / MANIFEST} is missing{RUN_MENDS_IT}") from None
