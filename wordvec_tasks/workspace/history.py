"""The promotion log: what became of each release, in order. It is only ever appended to.

Order comes from the place in the log, never from the time, so that a wrong clock changes nothing.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, TypedDict

import orjson

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.release.paths import LATEST, PREVIOUS, Workspace
from wordvec_tasks.workspace.status import statuses_of_format_1

Action = Literal["published", "held", "rolled back"]
Actor = Literal["run", "person"]


class Entry(TypedDict):
    release: str
    """For a rollback, the one that became `latest` again."""
    action: Action
    by: Actor
    time: float
    """In seconds since the epoch."""


class History:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.entries: list[Entry] = []
        self.made: dict[str, Entry] = {}
        """Every release, with the last run that made it. The newest comes last."""
        self.accepted: list[str] = []
        """Those that were `latest` and were not rolled back, in that order. The last one is `latest` now."""
        self.rolled_back: set[str] = set()
        for entry in self._read():
            self._apply(entry)
        self._saved = len(self.entries)
        if not self.entries:
            self._migrate()
        # The link moves before the log is written, so a crash may lie between the two.
        latest = workspace.latest_id()
        if latest and self.accepted[-1:] != [latest] and (workspace.releases / latest).is_dir():
            self._add(latest, *(("rolled back", "person") if self.is_older(latest) else ("published", "run")))

    def release_ids(self) -> list[str]:
        """The releases that exist, oldest first."""
        places = {id: place for place, id in enumerate(self.made)}
        return sorted(self._workspace.release_ids(), key=lambda id: places.get(id, -1))

    def accepted_ids(self) -> list[str]:
        """Those of `accepted` that exist."""
        existing = set(self._workspace.release_ids())
        return [id for id in self.accepted if id in existing]

    def is_older(self, id: str) -> bool:
        """Whether making this release `latest` would be going back."""
        if not self.accepted or id in self.accepted:
            return id in self.accepted[:-1]
        made = [other for other in self.made if other in (id, self.accepted[-1])]
        return made == [id, self.accepted[-1]]

    def record(self, id: str, action: Action, by: Actor) -> None:
        """The caller holds the workspace's lock."""
        self._add(id, action, by)
        self.save()

    def save(self) -> None:
        if unsaved := self.entries[self._saved :]:
            with self._workspace.log.open("a+b") as file:
                # A crash may have cut the last line short.
                if file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n":
                    file.write(b"\n")
                file.write(b"".join(orjson.dumps(entry) + b"\n" for entry in unsaved))
                file.flush()
                os.fsync(file.fileno())
            self._saved = len(self.entries)

    def _add(self, id: str, action: Action, by: Actor, when: float | None = None) -> None:
        self._apply(Entry(release=id, action=action, by=by, time=when or time.time()))

    def _apply(self, entry: Entry) -> None:
        id = entry["release"]
        self.entries.append(entry)
        if entry["by"] == "run":
            self.made.pop(id, None)
            self.made[id] = entry
        if entry["action"] == "rolled back":
            left = self.accepted.index(id) if id in self.accepted else -1
            self.rolled_back.update(self.accepted[left:])
            del self.accepted[left:]
        if entry["action"] != "held":
            self.rolled_back.discard(id)
            self.accepted = [*(other for other in self.accepted if other != id), id]

    def _read(self) -> Iterator[Entry]:
        with suppress(FileNotFoundError):
            for line in self._workspace.log.read_bytes().splitlines():
                with suppress(ValueError, AttributeError):
                    entry = orjson.loads(line)
                    if entry.keys() >= Entry.__required_keys__:
                        yield entry

    def _migrate(self) -> None:
        """Version 0.1.0 had no log, but a time and two marks in each release's status."""
        for id, status in statuses_of_format_1(self._workspace):
            before = self.accepted[-1:]
            self._add(
                id, "held" if status["held"] and not status["rolled_back"] else "published", "run", status["published"]
            )
            if status["rolled_back"] and before:
                self._add(before[0], "rolled back", "person", status["published"])


def resolve(workspace: Workspace, name: str | None) -> str:
    """The id that `latest`, `previous`, an id or the start of one stands for."""
    if name == PREVIOUS:
        latest = resolve(workspace, LATEST)
        if earlier := [id for id in History(workspace).accepted_ids() if id != latest]:
            return earlier[-1]
        raise ReleaseError(f"no release was published before {latest}; name one that `wordvec releases` lists")
    if name in (None, LATEST):
        if found := workspace.latest_id():
            return found
        if workspace.release_ids():
            raise ReleaseError(f"{workspace.root} has no latest release; see `wordvec releases` and `wordvec promote`")
        raise ReleaseError(f"{workspace.root} has no release yet; make one with `wordvec run`, or name a --workspace")
    matches = [id for id in workspace.release_ids() if name and id.startswith(name)]
    if len(matches) != 1:
        problem = f"{len(matches)} releases start with" if matches else "there is no release"
        raise ReleaseError(f"{problem} {name!r} in {workspace.root}; `wordvec releases` lists them")
    return matches[0]
