"""The one way into a release's files. It checks each file's digest before the file is used."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from wordvec_tasks.core.errors import RUN_REPAIRS_IT, ReleaseError
from wordvec_tasks.release.manifest import Manifest, read_manifest
from wordvec_tasks.stages.graph import STAGES
from wordvec_tasks.store.files import sha256_of
from wordvec_tasks.store.store import Store

if TYPE_CHECKING:
    from wordvec_tasks.settings.settings import Settings


class Reader:
    def __init__(self, manifest: Manifest, locate: Callable[[str], Path], location: str = "") -> None:
        """`locate` gives a file's place on this machine. `location` is what `open_release` would be given."""
        self.manifest, self.location = manifest, location
        self._locate = locate
        self._verified: dict[str, Path] = {}

    @classmethod
    def of_folder(cls, folder: Path) -> Self:
        return cls(read_manifest(folder), folder.joinpath, str(folder))

    @classmethod
    def of_store(cls, manifest: Manifest, store: Store) -> Self:
        return cls(manifest, lambda name: store.path(manifest.files[name]))

    @cached_property
    def settings(self) -> "Settings":
        """What the release was built with. How the run was operated is left at the defaults."""
        from wordvec_tasks.settings.settings import OPERATIONS, Settings  # Most queries do without pydantic.

        return Settings.recorded({key: value for key, value in self.manifest.settings.items() if key not in OPERATIONS})

    def complete(self) -> None:
        """Make the manifest list every file that the release will ever have. A stored release's does already."""

    def has(self, name: str) -> bool:
        """Whether the release holds this file, or parts of this folder."""
        return bool(self._names(name))

    def require(self, name: str) -> list[str]:
        """The file, or the parts of the folder, in corpus order. It is an error if the release has none."""
        if names := self._names(name):
            return names
        known = [file for stage in STAGES for file in stage.files.values()]
        advice = "run again without --only" if name in known else f"a release's files are {', '.join(known)}"
        raise ReleaseError(f"release {self.manifest.id} has no {name}; {advice}")

    def path(self, name: str) -> Path:
        """A damaged file could give wrong answers, or send a kernel out of bounds."""
        if name not in self._verified:
            path = self.unverified_path(name)
            if sha256_of(path) != self.manifest.files[name]:
                raise ReleaseError(f"{path} is damaged{RUN_REPAIRS_IT}")
            self._verified[name] = path
        return self._verified[name]

    def parts(self, folder: str) -> list[Path]:
        return [self.path(name) for name in self.require(folder)]

    def unverified_path(self, name: str) -> Path:
        """For a look at the size of a file that may never be read."""
        self.require(name)
        path = self._locate(name)
        if not path.is_file():
            raise ReleaseError(f"{path} is missing{RUN_REPAIRS_IT}")
        return path

    def _names(self, name: str) -> list[str]:
        return self.manifest.parts(name) if name.endswith("/") else [name] * (name in self.manifest.files)
