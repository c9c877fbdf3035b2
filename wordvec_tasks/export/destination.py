"""Where a user's file may be written."""

import glob
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from wordvec_tasks.core.errors import SettingsError
from wordvec_tasks.core.urls import is_url, redact
from wordvec_tasks.query.model import Model
from wordvec_tasks.release.paths import MARKER, Workspace
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.ingest.sources import Exclusions

# Readers such as gensim would unpack a file with such a name.
_PACKED = {".gz", ".bz2", ".xz", ".zst", ".zip"}
# `Path` has made one slash of a URL's two.
_WAS_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")


def require_outside_corpus(key: str, location: str, files: Iterable[str], ingest: IngestSettings) -> None:
    """Refuse a path or URL that every run writes to, if the next run would read it, or its `files`, as corpus."""
    sources, exclusions = [_as_path(entry) for entry in ingest.sources], Exclusions(ingest.exclude)
    targets = [_as_path(location) / name for name in files] or [_as_path(location)]
    if any(target == source or _would_be_read(target, source, exclusions) for target in targets for source in sources):
        raise SettingsError(
            f"{key}: {redact(location)} lies among ingest.sources, so the next run would read it as corpus. "
            "Choose a place outside them, or add it to ingest.exclude"
        )


def _as_path(location: str) -> Path:
    """A URL becomes a path under its scheme, such as `/s3:/bucket/key`, only to be compared."""
    location = location.removeprefix("file://")
    return (
        Path("/", redact(location).replace("***@", "")) if is_url(location) else Path(location).expanduser().resolve()
    )


def spare_inputs(paths: Sequence[Path], release: Model) -> None:
    sources, exclusions = _sources_of(release), Exclusions(release.settings.ingest.exclude)
    word_lists = {Path(entry).expanduser().resolve() for entry in release.settings.preprocess.word_lists()}
    for path in paths:
        target = path.expanduser().resolve()
        if target in word_lists or target in sources:
            raise SettingsError(
                f"{path} is one of this release's inputs, and would be overwritten; choose another name"
            )
        if any(_would_be_read(target, source, exclusions) for source in sources):
            raise SettingsError(
                f"{path} lies among this release's inputs, so the next run would read it as corpus. "
                "Choose a path outside them, or add it to ingest.exclude and run again"
            )


def _sources_of(release: Model) -> set[Path]:
    """The local entries of `ingest.sources`. The manifest has them as they were given, perhaps in another folder."""
    entries = release.settings.ingest.sources
    workspace = Workspace(Path(release.reader.location).parent.parent)
    with suppress(OSError, ValueError, LookupError):
        noted = json.loads(workspace.status_file(release.id).read_bytes())["sources"][-1].split("\n")
        # They are of no use if the project has moved since.
        if any(_fixed_part(Path(entry)).exists() for entry in noted):
            entries = noted
    local = (entry.removeprefix("file://") for entry in entries)
    return {Path(entry).expanduser().resolve() for entry in local if not is_url(entry)}


def _fixed_part(source: Path) -> Path:
    return next(path for path in (source, *source.parents) if path.exists() or not glob.has_magic(str(path)))


def _would_be_read(target: Path, source: Path, exclusions: Exclusions) -> bool:
    base = _fixed_part(source)
    if base not in target.parents:
        return False
    below = target.relative_to(base)
    in_workspace = any((base / folder / MARKER).exists() for folder in below.parents[:-1])
    listed = _matches(source.relative_to(base).parts, below.parts)
    return listed and not in_workspace and not exclusions.reason(below.as_posix(), base.name)


def _matches(pattern: Sequence[str], steps: Sequence[str]) -> bool:
    """Whether the glob fits the path or one of the folders above it."""
    if not pattern or not steps:
        return not pattern
    if pattern[0] == "**":
        return _matches(pattern[1:], steps) or _matches(pattern, steps[1:])
    return fnmatchcase(steps[0], pattern[0]) and _matches(pattern[1:], steps[1:])


def checked_target(path: Path) -> Path:
    if str(path) == "-":
        raise SettingsError("this cannot be written to standard output; give a file's name")
    if _WAS_URL.match(str(path)):
        raise SettingsError("this cannot be written to a URL; give a file's name. Only [publish.exports] takes URLs")
    target = path.expanduser().resolve()
    if target.exists() and not target.is_file():
        raise SettingsError(f"{path} is {'a folder' if target.is_dir() else 'no regular file'}; give a file's name")
    if target.suffix.lower() in _PACKED:
        raise SettingsError(f"{path} would not be compressed; leave out {target.suffix}, and compress it afterwards")
    for folder in target.parents:
        if folder.exists() and not folder.is_dir():
            raise SettingsError(f"{folder} is a file, and a folder is needed there; choose another path")
        if (folder / MARKER).exists() and any(map(target.is_relative_to, Workspace(folder).reserved)):
            raise SettingsError(f"{path} lies among the files of the workspace {folder}; choose a path outside them")
    return target
