"""From the entries of `ingest.sources` to files."""

import errno
import glob
import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from wordvec_tasks.core.connections import is_http
from wordvec_tasks.core.errors import DataError, SettingsError
from wordvec_tasks.core.statistics import Notice
from wordvec_tasks.core.urls import is_url, redact
from wordvec_tasks.stages.ingest import web_sources
from wordvec_tasks.stages.ingest.buckets import RemoteFolder
from wordvec_tasks.stages.ingest.conventions import is_record, leftover_kind, refuse_stale_shards, refuse_tables
from wordvec_tasks.stages.ingest.database import database_source
from wordvec_tasks.stages.ingest.drivers import is_database
from wordvec_tasks.stages.ingest.settings import IngestSettings
from wordvec_tasks.stages.ingest.sources import Exclusions, Source, is_settings_file

WORKSPACE_MARK = ".wordvec-workspace"


def list_sources(
    settings: IngestSettings, workspaces: Sequence[Path] = (), not_corpus: Sequence[Path] = ()
) -> tuple[list[Source], list[Notice]]:
    """The sources in corpus order, and what was left out."""
    if not settings.sources:
        raise SettingsError("There is nothing to read. Name a file, folder, glob or URL, or set ingest.sources.")
    if settings.query and not any(map(is_database, settings.sources)):
        raise SettingsError("ingest.query is set, but no source is a database such as sqlite:///reviews.db. Remove it.")
    listing = _Listing(settings, workspaces, not_corpus)
    sources: dict[str, Source] = {}
    for entry in settings.sources:
        # A shell's `*` names these along with the data.
        if len(settings.sources) > 1 and not is_url(entry) and is_record(name := Path(entry).name):
            listing.ignore(name, leftover_kind(name) or "")
            continue
        already_ignored = len(listing.ignored)
        found = sorted(listing.expand(entry), key=lambda source: source.name)
        if not found:
            raise _nothing_in(entry, listing.ignored[already_ignored:])
        refuse_stale_shards(source.name for source in found)
        for source in found:
            if sources.setdefault(source.location, source) is not source:
                listing.ignore(source.name, "listed twice")
    refuse_tables((source.location for source in sources.values() if not source.remote), _holds)
    return list(_told_apart(sources.values())), sorted(listing.ignored, key=lambda notice: notice["name"])


def _holds(folder: str, pattern: str) -> bool:
    return bool(glob.glob(f"{glob.escape(folder)}/{pattern}"))  # noqa: PTH207


def _told_apart(sources: Iterable[Source]) -> Iterator[Source]:
    """Number the URLs that share a name. What tells them apart may be their queries, which are never shown."""
    seen: Counter[str] = Counter()
    for source in sources:
        if source.remote and source.named:
            seen[source.name] += 1
            if (number := seen[source.name]) > 1:
                stem, dot, suffixes = source.name.partition(".")
                source = source._replace(name=f"{stem} ({number}){dot}{suffixes}")
        yield source


def _nothing_in(entry: str, ignored: list[Notice]) -> DataError:
    if not ignored:
        return DataError(f"No file was found at {redact(entry)!r}. Check the path, or remove it from ingest.sources.")
    reasons = ", ".join(f"{reason}: {n}" for reason, n in Counter(notice["reason"] for notice in ignored).items())
    return DataError(f"All of {redact(entry)!r} is left out ({reasons}). Name the files, or change ingest.exclude.")


class _Listing:
    def __init__(self, settings: IngestSettings, workspaces: Sequence[Path], not_corpus: Sequence[Path]) -> None:
        self.ignored: list[Notice] = []
        self._exclusions = Exclusions(settings.exclude)
        self._query = settings.query
        self._workspaces = {path.resolve() for path in workspaces}
        self._not_corpus = {str(path.resolve()) for path in not_corpus}

    def ignore(self, name: str, reason: str) -> None:
        self.ignored.append({"name": name, "reason": reason})

    def expand(self, entry: str) -> Iterator[Source]:
        if entry.startswith("file://"):
            entry = unquote(entry.removeprefix("file://"))
        if is_url(entry):
            yield from self._remote(entry)
            return
        path = Path(os.path.expanduser(entry))  # noqa: PTH111, as Path's own raises for a file named `~draft`
        name = "" if path.name == ".." else _printable(path.name)
        try:
            if path.is_file():
                yield from self._named(name, path.resolve())
            elif entry and path.is_dir():
                yield from self._folder(path.resolve(), name, "", ())
            elif entry and path.exists():
                raise DataError(f"{entry} is a pipe or device, which cannot be read twice. Save its text to a file.")
            elif glob.has_magic(entry):
                yield from self._matches(path)
        except PermissionError as error:
            raise DataError(
                f"{error.filename}: {error.strerror}. Allow reading, or add it to ingest.exclude."
            ) from None

    def _named(self, name: str, file: Path) -> Iterator[Source]:
        # A shell's `*` names these too.
        if str(file) in self._not_corpus:
            self.ignore(name, "word list")
        elif is_settings_file(name):
            self.ignore(name, "settings file")
        else:
            yield Source(name, str(file), file.stat().st_size, named=True)

    def _remote(self, url: str) -> list[Source]:
        if is_database(url):
            return [database_source(url, self._query)]
        if is_http(url):
            return [web_sources.describe(url)]
        folder, kept = RemoteFolder(url), []
        marks = (source.name for source in folder.sources if source.name.endswith(WORKSPACE_MARK))
        workspaces = tuple(mark.removesuffix(WORKSPACE_MARK) for mark in marks)
        for source in folder.sources:
            name, is_ours = _join(folder.root, source.name), source.name.startswith(workspaces)
            reason = "workspace" if is_ours else self._exclusions.reason(source.name, folder.root)
            if reason and not source.named:
                self.ignore(name, reason)
            else:
                kept.append(source._replace(name=name))
        folder.refuse_tables(kept)
        return kept

    def _matches(self, pattern: Path) -> Iterator[Source]:
        # The brackets in the name of a folder that exists are no pattern.
        fixed = next(
            index
            for index, step in enumerate(pattern.parts)
            if index == len(pattern.parts) - 1
            or (glob.has_magic(step) and not Path(*pattern.parts[: index + 1]).is_dir())
        )
        base = Path(*pattern.parts[:fixed]).resolve()
        rest = pattern.parts[fixed:]
        # Unlike the glob module, this does not follow `**` round a loop of links.
        pattern_text = "/".join(step if step == "**" else step.replace("**", "*") for step in rest)
        folders: set[Path] = set()
        for match in sorted(base.glob(pattern_text)):
            between = match.parents[: len(match.parts) - len(base.parts)]
            if not folders.isdisjoint(between):
                continue
            name = _printable(match.relative_to(base).as_posix())
            if any(map(self._is_workspace, between)):
                self.ignore(name, "workspace")
                continue
            if match.is_dir():
                folders.add(match)
            yield from self._found(os.path.realpath(match), "", "" if match == base else name, ())

    def _folder(self, folder: Path, root: str, path: str, above: tuple[Path, ...]) -> Iterator[Source]:
        if self._is_workspace(folder):
            self.ignore(_join(root, path), "workspace")
        elif folder in above:
            self.ignore(_join(root, path), "link to a folder above")
        else:
            for child in list(os.scandir(folder)):
                location = os.path.realpath(child) if child.is_symlink() else child.path
                yield from self._found(location, root, _join(path, _printable(child.name)), (*above, folder))

    def _found(self, location: str, root: str, path: str, above: tuple[Path, ...]) -> Iterator[Source]:
        """Strings rather than Paths, which would take most of the time in a folder of many files."""
        name = _join(root, path)
        if reason := "word list" if location in self._not_corpus else self._exclusions.reason(path, root):
            self.ignore(name, reason)
            return
        try:
            status = os.stat(location)  # noqa: PTH116
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ELOOP):
                raise
            self.ignore(name, "broken link")
            return
        if stat.S_ISDIR(status.st_mode):
            yield from self._folder(Path(location), root, path, above)
        elif stat.S_ISREG(status.st_mode):
            yield Source(name, location, status.st_size, named=False)
        else:
            self.ignore(name, "not a regular file")

    def _is_workspace(self, folder: Path) -> bool:
        return folder in self._workspaces or (folder / WORKSPACE_MARK).exists()


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


def _printable(name: str) -> str:
    """File names are bytes, and need not be UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")
