"""Where a browser finds a release's report."""

from prefect.settings import get_current_settings

from wordvec_tasks.core.urls import redact
from wordvec_tasks.release.locks import try_lock
from wordvec_tasks.release.manifest import REPORT
from wordvec_tasks.release.paths import Workspace

from .server.local import SERVER_LOCK, announced


def report_link(workspace: Workspace, release: str, report_url: str | None) -> str:
    """A URL if a server shows the report now, and otherwise its path."""
    if origin := _own_ui(workspace):
        return f"{origin}/reports/{release}"
    if report_url:
        return f"{redact(report_url).rstrip('/')}/{workspace.releases.name}/{release}/{REPORT}"
    return str(workspace.releases / release / REPORT)


def lasting_link(workspace: Workspace, release: str, report_url: str | None) -> str:
    """The link to store with a run. The workspace's own server may have another port when the run is opened."""
    is_own = _own_ui(workspace) or _own_server_runs_without_ui(workspace)
    return f"/reports/{release}" if is_own else report_link(workspace, release, report_url)


def _own_ui(workspace: Workspace) -> str | None:
    address = announced(workspace)
    return address.origin if address and address.api == get_current_settings().api.url else None


def _own_server_runs_without_ui(workspace: Workspace) -> bool:
    if announced(workspace):
        return False
    if unowned := try_lock(workspace.history / SERVER_LOCK):
        unowned.close()
    return unowned is None
