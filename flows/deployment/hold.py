"""Showing, in the terminal and on the deployment's page, that a rollback holds publication."""

from collections.abc import Callable

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.responses import DeploymentResponse

from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.workspace.history import History

from ..outcome import HOLD_TAG

_ON_HOLD = (
    "A rollback holds publication: runs still build and report, but `latest` stays. "
    "To end the hold, use `wordvec promote ID` or `wordvec run`."
)
_ENDED = "The rollback no longer holds publication."


class HoldNotice:
    def __init__(
        self,
        client: SyncPrefectClient,
        deployment: DeploymentResponse,
        workspace: Workspace,
        say: Callable[[str], None],
    ) -> None:
        self._client, self._deployment, self._workspace, self._say = client, deployment, workspace, say
        self._is_shown = False
        self._log_size: int | None = None

    def update(self) -> None:
        """The promotion log is read only when it has grown."""
        size = self._workspace.log.stat().st_size if self._workspace.log.exists() else 0
        if size != self._log_size and (is_on_hold := History(self._workspace).on_hold) != self._is_shown:
            tags = [tag for tag in self._client.read_deployment(self._deployment.id).tags if tag != HOLD_TAG]
            description = f"{_ON_HOLD}\n\n" * is_on_hold + (self._deployment.description or "")
            shown = DeploymentUpdate(description=description, tags=tags + [HOLD_TAG] * is_on_hold)
            self._client.update_deployment(self._deployment.id, shown)
            self._say(_ON_HOLD if is_on_hold else _ENDED)
            self._is_shown = is_on_hold
        self._log_size = size
