"""The Prefect events that tell other flows about releases."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from wordvec_tasks.core.errors import WordvecError
from wordvec_tasks.core.urls import absolute, redact
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.store.files import replacing
from wordvec_tasks.workspace.history import History
from wordvec_tasks.workspace.policies import Policies

from .server.connect import prefect_server
from .server.local import ANNOUNCEMENT

log = logging.getLogger("wordvec")

PUBLISHED = "wordvec.release.published"
HELD = "wordvec.release.held"

_TOLD_FILE = "told-latest"


@contextmanager
def announcing(workspace: Workspace, mirror: str | None) -> Iterator[None]:
    """Emit an event if `latest` changes in this block. The caller holds the lock, and Prefect has a server."""
    change = _Change(workspace)
    try:
        yield
    except Exception:
        change.tell(mirror=None)
        raise
    change.tell(mirror)


@contextmanager
def announcing_by_hand(workspace: Workspace) -> Iterator[None]:
    """The same for a command that is no flow. With no server to tell, the next run emits the event."""
    change, mirror = _Change(workspace), None
    try:
        yield
        policies = Policies.of(workspace)
        mirror = policies.mirror if policies.workspace == str(workspace.root) else None
    finally:
        if change.is_untold() and _has_server(workspace):
            try:
                with prefect_server(workspace.root):
                    change.tell(mirror)
            except WordvecError as error:
                log.warning("Prefect was not told of the change, so the next run will tell it: %s.", error)


def announce_held(workspace: Workspace, release: str, reason: str) -> None:
    _emit(HELD, workspace, release, reason=reason)


class _Change:
    """What was last told is kept in a file, so that a run that is killed after publishing loses no event."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._file = workspace, workspace.history / _TOLD_FILE
        self._before = self._latest()
        if not self._file.exists():
            self._remember(self._before)

    def is_untold(self) -> bool:
        return bool(latest := self._latest()) and {self._before, self._file.read_text()} != {latest}

    def tell(self, mirror: str | None) -> None:
        """`mirror` is given only if it has the release."""
        if self.is_untold():
            workspace, latest, told = self._workspace, self._latest(), self._file.read_text()
            actions = [entry["action"] for entry in History(workspace).entries if entry["action"] != "held"]
            previous = told if self._before == latest else self._before
            mirror = mirror and redact(absolute(mirror))
            is_rollback = actions[-1:] == ["rolled back"]
            _emit(PUBLISHED, workspace, latest, previous=previous or None, rollback=is_rollback, mirror=mirror)
            self._remember(latest)

    def _latest(self) -> str:
        with suppress(WordvecError):
            return self._workspace.latest_id() or ""
        return ""

    def _remember(self, release: str) -> None:
        with replacing(self._file, via=self._workspace.statuses) as draft:
            draft.write_text(release)


def _has_server(workspace: Workspace) -> bool:
    if os.environ.get("PREFECT_API_URL") or (workspace.history / ANNOUNCEMENT).exists():
        return True
    from prefect.settings import get_current_settings

    return bool(get_current_settings().api.url)


def _emit(event: str, workspace: Workspace, release: str, **details: object) -> None:
    from prefect.events import emit_event

    where = {"release": release, "workspace": str(workspace.root), "path": str(workspace.releases / release)}
    resource = {"prefect.resource.id": f"wordvec.release.{release}", "prefect.resource.name": release}
    emit_event(event, resource | {"wordvec.workspace": where["workspace"]}, payload=where | details)
