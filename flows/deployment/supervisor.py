"""Starting a deployment's runs, one at a time, and seeing each to a final state.

Prefect's own runner would work through every missed tick, could not hand a run its credentials,
and would leave the runs of a killed runner Running for ever.
"""

import json
import math
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

import httpx
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.client.schemas.responses import DeploymentResponse, SetStateStatus
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Crashed, Pending

from wordvec_tasks.core.errors import WordvecError
from wordvec_tasks.settings.settings import Settings

from ..server.flow import close_run, is_suspended
from .child import Child

Report = Callable[[FlowRun, int], None]
"""Called with a run that ended or was suspended, and how many missed ticks it replaced."""

# Not at every poll: it is a write, and SQLite turns away a request that collides with one.
_ANNOUNCE_SECONDS = 25


class Supervisor:
    """The caller makes sure that the deployment has no other."""

    def __init__(
        self, client: SyncPrefectClient, deployment: DeploymentResponse, settings: Settings, report: Report
    ) -> None:
        self._client, self._deployment, self._settings, self._report = client, deployment, settings, report
        self._child: Child | None = None
        self._dropped = self._dropped_before_child = 0
        self._announced = -math.inf

    def recover(self, earlier: Mapping[str, Any]) -> None:
        """Clear up after an earlier `serve`, whose deployment had these parameters."""
        for run in self._runs(state={"type": {"any_": ["PENDING", "RUNNING", "PAUSED", "CANCELLING"]}}):
            if not is_suspended(run.state):
                self._close(run.id, Crashed(message="`wordvec serve` ended before it could finish."))
        for tick in filter(_is_tick, self._due()):
            if not self._deployment.schedules:
                self._client.delete_flow_run(tick.id)
            elif tick.parameters.get("settings") == earlier.get("settings"):
                # It was scheduled with the settings of that time, and its schedule changes none of them.
                self._client.update_flow_run(tick.id, parameters=tick.parameters | self._deployment.parameters)

    def step(self) -> None:
        if time.monotonic() - self._announced > _ANNOUNCE_SECONDS:
            self._announce()
        if self._child:
            self._look_after(self._child)
        due = self._due()
        if due and not self._child:
            self._start(due[0].id)

    def rest(self, seconds: float) -> None:
        """Sleep, but not past the end of a run."""
        if self._child and self._child.process.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                self._child.process.wait(seconds)
        else:
            time.sleep(seconds)

    def stop(self) -> None:
        if self._child:
            with suppress(httpx.HTTPError):
                self._finish(self._child, Crashed(message="`wordvec serve` was stopped."))

    def _announce(self) -> None:
        """Asking as Prefect's runner does makes the UI show the deployment as ready, for a minute."""
        try:
            self._client.read_deployment(self._deployment.id)
        except ObjectNotFound:
            raise WordvecError("the deployment was deleted; start `wordvec serve` again to register it") from None
        self._client.get_scheduled_flow_runs_for_deployments([self._deployment.id], limit=1)
        self._announced = time.monotonic()

    def _runs(self, **conditions: Any) -> list[FlowRun]:
        ours = FlowRunFilter.model_validate({"deployment_id": {"any_": [self._deployment.id]}, **conditions})
        return self._client.read_flow_runs(flow_run_filter=ours, sort=FlowRunSort.NEXT_SCHEDULED_START_TIME_ASC)

    def _due(self) -> list[FlowRun]:
        """The runs that wait, oldest first. One tick replaces all earlier ones that have the same parameters."""
        now = datetime.now(UTC)
        while True:
            due = self._runs(state={"type": {"any_": ["SCHEDULED"]}}, next_scheduled_start_time={"before_": now})
            ticks = list(filter(_is_tick, due))
            newest = {json.dumps(tick.parameters, sort_keys=True): tick.id for tick in ticks}.values()
            if not (missed := [tick for tick in ticks if tick.id not in newest]):
                return due
            for tick in missed:
                with suppress(ObjectNotFound):
                    self._client.delete_flow_run(tick.id)
                self._dropped += 1

    def _start(self, id: UUID) -> None:
        with suppress(ObjectNotFound):
            if self._client.set_flow_run_state(id, Pending()).status == SetStateStatus.ACCEPT:
                self._child = Child(id, self._settings)
                self._dropped_before_child, self._dropped = self._dropped, 0

    def _look_after(self, child: Child) -> None:
        ended = child.process.poll() is not None
        try:
            state = self._client.read_flow_run(child.run).state
        except ObjectNotFound:
            state = None
        if state is None or state.is_cancelling() or state.is_cancelled():
            self._finish(child, Cancelled(message="It was cancelled on request."))
        elif ended:
            self._finish(child, Crashed(message=child.cause_of_death()))

    def _finish(self, child: Child, unless_final: State[Any]) -> None:
        child.kill()
        with suppress(ObjectNotFound):
            self._close(child.run, unless_final)
        self._child = None

    def _close(self, id: UUID, unless_final: State[Any]) -> None:
        close_run(self._client, id, unless_final)
        self._report(self._client.read_flow_run(id), self._dropped_before_child)


def _is_tick(run: FlowRun) -> bool:
    """A tick that somebody retries is a run by hand, and has a history to keep."""
    return run.auto_scheduled and run.state_name in ("Scheduled", "Late")
