"""A workspace's flow runs: one at a time, and each with a final state even if it is killed."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

from prefect import State, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId, TaskRunFilter
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Crashed

from wordvec_tasks.release.locks import try_lock
from wordvec_tasks.release.paths import Workspace

CLAIMS = "runs"
"""A folder in the history, with a file that each flow run keeps locked."""

_UNFINISHED = TaskRunFilter.model_validate(
    {"state": {"type": {"any_": ["SCHEDULED", "PENDING", "RUNNING"]}, "name": None}}
)


@contextmanager
def sole_run(workspace: Workspace) -> Iterator[None]:
    """Hold the workspace's lock for the current flow run, and leave a claim by which its death can be told."""
    workspace.create()
    (workspace.history / CLAIMS).mkdir(exist_ok=True)
    if claim := try_lock(workspace.history / CLAIMS / flow_run.id):
        # Prefect records the run's end after this block, but before it drops the run's context.
        weakref.finalize(FlowRunContext.get(), claim.close)
    with workspace.lock():
        close_killed_run(workspace)
        yield


def close_killed_run(workspace: Workspace) -> None:
    """A run that no longer holds its claim is over. If it was killed, Prefect would show it as Running for ever."""
    for path in (workspace.history / CLAIMS).glob("*"):
        if claim := try_lock(path):
            with claim, get_client(sync_client=True) as client, suppress(ObjectNotFound, ValueError):
                crashed: State[Any] = Crashed(message="Its process was stopped before it could finish.")
                close_run(client, UUID(path.name), crashed)
            path.unlink(missing_ok=True)


def is_suspended(state: State[Any] | None) -> bool:
    """Such a run needs no process. It gets a new one when it is resumed."""
    return bool(state and state.is_paused() and state.state_details.pause_reschedule)


def close_run(client: SyncPrefectClient, id: UUID, ending: State[Any]) -> None:
    """Give a run whose process is gone, and the tasks that it left unfinished, a final state."""
    state = client.read_flow_run(id).state
    # A run that ended by itself has finished its tasks, though their records may lag; a scheduled one is being retried.
    if state is None or state.is_completed() or state.is_failed() or state.is_scheduled():
        return
    if not state.is_final() and not is_suspended(state):
        client.set_flow_run_state(id, ending, force=True)
    for task in client.read_task_runs(
        flow_run_filter=FlowRunFilter(id=FlowRunFilterId(any_=[id])), task_run_filter=_UNFINISHED
    ):
        client.set_task_run_state(task.id, ending, force=True)
