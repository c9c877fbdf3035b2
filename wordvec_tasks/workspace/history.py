"""The promotion log: what became of each release, in order. It is only ever appended to.

Order comes from the place in the log, never from the time, so that a wrong clock changes nothing.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import Literal, NotRequired, TypedDict

import orjson

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.release.manifest import read_manifest
from wordvec_tasks.release.paths import LATEST, PREVIOUS, Workspace
from wordvec_tasks.workspace.figures import Figures, figures_of
from wordvec_tasks.workspace.status import statuses_of_format_1

Action = Literal["published", "held", "rolled back"]
Actor = Literal["run", "person"]

_RECENT_RELEASES = 30


class Entry(TypedDict):
    release: str
    """For a rollback, the one that became `latest` again."""
    action: Action
    by: Actor
    time: float
    """In seconds since the epoch."""
    figures: NotRequired[Figures]
    starts_anew: NotRequired[bool]
    """Whether the checks forget the releases before this one."""


class History:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.entries: list[Entry] = []
        self.made: dict[str, Entry] = {}
        """Every release, with the last run that made it, or else with its saving. The newest comes last."""
        self.on_hold = False
        """Whether the last change of `latest` was a rollback. Only a person publishes then."""
        self._accepted: dict[str, Entry] = {}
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

    @property
    def accepted(self) -> list[str]:
        """The releases that were `latest` and were not rolled back, in that order. The last one is `latest` now."""
        return list(self._accepted)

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

    def baselines(self, latest: Figures) -> list[Figures]:
        """The figures of the recent accepted releases that can be compared with those of `latest`, which come last."""
        found = [latest]
        for later, earlier in islice(pairwise(reversed(self._accepted.values())), _RECENT_RELEASES - 1):
            figures = self.made.get(earlier["release"], earlier).get("figures", {})
            if later.get("starts_anew") or figures.get("rules") != latest["rules"]:
                break
            found.insert(0, figures)
        return found

    def record(self, id: str, action: Action, by: Actor, figures: Figures | None = None, compared: bool = True) -> None:
        """The caller holds the workspace's lock. A person who accepts a release also accepts how it differs."""
        entry = Entry(release=id, action=action, by=by, time=time.time())
        if figures:
            entry["figures"] = figures
        if action == "published" and (not compared or by == "person") and self.accepted[-1:] != [id]:
            entry["starts_anew"] = True
        self._apply(entry)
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
        """An entry that the log lacks."""
        entry = Entry(release=id, action=action, by=by, time=when or time.time())
        with suppress(ReleaseError):
            entry["figures"] = figures_of(read_manifest(self._workspace.releases / id))
        self._apply(entry)

    def _apply(self, entry: Entry) -> None:
        id = entry["release"]
        self.entries.append(entry)
        if entry["by"] == "run" or id not in self.made:
            self.made.pop(id, None)
            self.made[id] = entry
        if entry["action"] == "held":
            return
        self.on_hold = entry["action"] == "rolled back"
        self.rolled_back.discard(id)
        if self.on_hold and id not in self._accepted and self._accepted:
            self.rolled_back.add(self._accepted.popitem()[0])
        while self.on_hold and id in self._accepted and next(reversed(self._accepted)) != id:
            self.rolled_back.add(self._accepted.popitem()[0])
        if next(reversed(self._accepted), None) != id:
            self._accepted.pop(id, None)
            self._accepted[id] = entry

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
            was_latest = bool(before) if status["rolled_back"] else not status["held"]
            self._add(id, "published" if was_latest else "held", "run", status["published"])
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
