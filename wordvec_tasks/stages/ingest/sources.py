"""Sources, and the groups of them that one task reads."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import translate
from typing import NamedTuple

from wordvec_tasks.core.statistics import Notice
from wordvec_tasks.core.urls import redact
from wordvec_tasks.stages.ingest.conventions import leftover_kind

GROUP_FILES = 4096
GROUP_BYTES = 16 << 20


class Source(NamedTuple):
    name: str
    location: str
    """An absolute path, or a URL that may hold credentials."""
    size: int
    named: bool
    """Whether the user gave this very file, rather than a folder or glob that holds it."""
    remote: bool = False
    version: str | None = None
    """What a server says changes with the content, if anything."""
    encoding: str | None = None
    """What a server says the text is written in, if that can be trusted."""
    query: str | None = None
    """For a database, the SQL that selects its rows."""

    def __repr__(self) -> str:
        return f"Source({redact(self.location)!r})"


class Group:
    """Consecutive sources. A plain class, since Prefect walks every field of a dataclass among a task's arguments."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = tuple(sources)

    @property
    def label(self) -> str:
        first, others = self.sources[0].name, len(self.sources) - 1
        return (first if len(first) <= 48 else f"…{first[-47:]}") + (f" and {others:,} more" if others else "")

    def __repr__(self) -> str:
        return f"Group({self.label!r})"


class Plan:
    """The groups to read, in corpus order, and what the listing left out."""

    def __init__(self, groups: list[Group], ignored: list[Notice]) -> None:
        self.groups = groups
        self.ignored = ignored


class Exclusions:
    """Tells why a file that was found, rather than named, is no part of the corpus."""

    def __init__(self, globs: Sequence[str]) -> None:
        trimmed = [glob.removeprefix("./").removeprefix("**/").rstrip("/") for glob in globs]
        self._name = _any_of(translate(glob) for glob in trimmed if "/" not in glob)
        # A glob with a slash may start at any folder, and covers all that lies below what it matches.
        paths = (glob + below for glob in trimmed if "/" in glob for below in ("", "/*"))
        self._path = _any_of(translate(f"*/{glob}") for glob in paths)

    def reason(self, path: str, root: str = "") -> str | None:
        """`path` is relative to the listed entry, whose own name is `root`."""
        steps = path.split("/")
        if any(map(self._name.match, steps)) or self._path.match(f"/{root}/{path}"):
            return "excluded"
        return "settings file" if is_settings_file(path) else next(filter(None, map(leftover_kind, steps)), None)


def is_settings_file(name: str) -> bool:
    return name.lower().endswith(".toml")


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(patterns) or "(?!)", re.IGNORECASE)


def group_sources(sources: Iterable[Source]) -> Iterator[Group]:
    """Each source decides by itself whether a group ends after it, so a change reaches no further than the next."""
    run: list[Source] = []
    for source in sources:
        # Rounded down to a power of four, so that an edit seldom changes the decision.
        weight = 4 ** ((source.size.bit_length() - 1) // 2) if source.size else 0
        alone = weight >= GROUP_BYTES // 4 or source.query is not None
        if alone and run:
            yield Group(run)
            run = []
        run.append(source)
        draw = int.from_bytes(hashlib.blake2b(source.name.encode(), digest_size=6).digest()) / 2**48
        if alone or draw < 1 / GROUP_FILES + 2 * weight / GROUP_BYTES:
            yield Group(run)
            run = []
    if run:
        yield Group(run)
