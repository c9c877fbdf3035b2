"""A line about each release of a workspace."""

from dataclasses import dataclass
from datetime import datetime

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.core.statistics import Statistics
from wordvec_tasks.release.manifest import read_manifest
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.workspace.history import History
from wordvec_tasks.workspace.status import read_status


@dataclass(frozen=True)
class Listed:
    id: str
    latest: bool
    published: str | None
    tokens: int | None
    ids: int | None
    state: str | None


def list_releases(workspace: Workspace) -> list[Listed]:
    """Newest first."""
    history, rows = History(workspace), []
    for id in reversed(history.release_ids()):
        is_latest, held = id == workspace.latest_id(), id not in history.accepted and read_status(workspace, id).held
        state = "latest" if is_latest else "rolled back" if id in history.rolled_back else held and f"held: {held}"
        try:
            statistics = read_manifest(workspace.releases / id).statistics
        except ReleaseError:
            statistics, state = Statistics(), "damaged"
        made = history.made.get(id)
        when = datetime.fromtimestamp(made["time"]).astimezone().isoformat(" ", "seconds") if made else None
        size = statistics["vocabulary"]["size"] if "vocabulary" in statistics else None
        rows.append(Listed(id, is_latest, when, statistics.get("tokens"), size, state or None))
    return rows
