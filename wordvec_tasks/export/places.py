"""Where an export goes: a path or a URL. Either is written through a path on this machine."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from wordvec_tasks.core.errors import TransientError
from wordvec_tasks.core.urls import is_url, redact
from wordvec_tasks.store.files import stamp_of


def place_at(location: str, files: Sequence[str] = ()) -> "Place":
    """`files` are the names in it, if it is a folder."""
    return _Remote(location, files) if is_url(location) else Place(location, files)


class Place:
    def __init__(self, location: str, files: Sequence[str]) -> None:
        self._location, self._files = location, files

    def __str__(self) -> str:
        return redact(self._location)

    def state(self) -> list[str]:
        """For each file that exists, something that changes when it does."""
        stamps = []
        for file in self._paths():
            with suppress(FileNotFoundError, NotADirectoryError):
                stamps.append(str(stamp_of(file.stat())))
        return stamps

    def is_taken(self) -> bool:
        """Whether writing there would replace a file."""
        return any(map(os.path.isfile, self._paths()))

    def _paths(self) -> list[Path]:
        path = Path(self._location).expanduser()
        return [path / name for name in self._files] or [path]

    @contextmanager
    def changing(self, scratch: Path, fetch: bool = False) -> Iterator[Path]:
        """Yield a path that stands for the place. With `fetch`, which is for one file, it holds what is there now."""
        yield Path(self._location).expanduser()


class _Remote(Place):
    def __init__(self, location: str, files: Sequence[str]) -> None:
        from wordvec_tasks.release.mirror import Mirror  # fsspec is slow to import.

        super().__init__(location, files)
        folder, _, self._name = location.rstrip("/").rpartition("/")
        self._folder = Mirror(folder)
        self._names = [f"{self._name}/{name}" for name in files] or [self._name]

    def state(self) -> list[str]:
        return [stamp for name in self._names for stamp in self._folder.stamps(name).values()]

    def is_taken(self) -> bool:
        return bool(self.state())

    @contextmanager
    def changing(self, scratch: Path, fetch: bool = False) -> Iterator[Path]:
        scratch.mkdir(parents=True)
        path = scratch / self._name
        if (fetched := self._folder.get(self._name) if fetch else None) is not None:
            path.write_bytes(fetched)
        yield path
        if fetch:
            if (path.read_bytes() if path.exists() else None) == fetched:
                return
            if self._folder.get(self._name) != fetched:
                raise TransientError(f"{self} was saved during the export, so it was not replaced")
        for name in self._names:
            self._folder.put(scratch / name, name)
