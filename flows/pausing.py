"""Obeying a pause, a suspension or a cancellation between two stages. A kernel cannot be interrupted."""

import time
from typing import Any

import httpx
from prefect import State, get_run_logger
from prefect.client.orchestration import SyncPrefectClient
from prefect.context import FlowRunContext
from prefect.exceptions import Abort, ObjectNotFound, Pause
from prefect.states import Running

_LOOK_SECONDS = 1
_REST_SECONDS = 300


class CancelledOnRequest(Exception):
    """Somebody cancelled the run, and no worker has ended its process."""


class Checkpoint:
    """To be made inside the flow run, and called wherever it can safely stop."""

    def __init__(self) -> None:
        context: Any = FlowRunContext.get()
        self._run, self._next_look = context.flow_run, time.monotonic() + _LOOK_SECONDS
        self._client: SyncPrefectClient = context.client

    def __call__(self) -> None:
        if time.monotonic() < self._next_look or (state := self._state()) is None:
            return
        if state.is_paused() and not state.state_details.pause_reschedule:
            get_run_logger().info("The run is paused. It keeps the workspace locked until you resume or cancel it.")
            while state.is_paused() and not state.state_details.pause_reschedule:
                time.sleep(_LOOK_SECONDS)
                state = self._state() or state
        if state.is_paused():
            self._suspend(state)
        elif state.is_cancelling():
            raise CancelledOnRequest
        elif not state.is_running():
            raise Abort(f"The run was set to {state.name} from outside, so it stopped. `latest` is unchanged")

    def _suspend(self, state: State[Any]) -> None:
        if self._run.deployment_id and not self._run.parent_task_run_id:
            raise Pause(state=state)
        message = "Only a deployment's own run can be suspended, so this one goes on. Cancel it to stop it."
        get_run_logger().warning(message)
        self._client.set_flow_run_state(self._run.id, Running(message=message), force=True)

    def _state(self) -> State[Any] | None:
        """None if the server does not answer. That must not stop the build, nor delay each of its stages."""
        try:
            state = self._client.read_flow_run(self._run.id).state
        except (httpx.HTTPError, ObjectNotFound):
            self._next_look = time.monotonic() + _REST_SECONDS
            return None
        self._next_look = time.monotonic() + _LOOK_SECONDS
        return state
