"""Flows that work on a workspace: one at a time, and always with a server that keeps their records."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from prefect import Flow, State, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId, TaskRunFilter
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.settings import get_current_settings
from prefect.states import Crashed

from wordvec_tasks.release.locks import try_lock
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.settings.load import settings_from
from wordvec_tasks.settings.settings import Settings

from .connect import prefect_server

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

CLAIMS = "runs"
"""A folder in the history, with a file that each flow run keeps locked."""

_UNFINISHED = TaskRunFilter.model_validate({"state": {"type": {"any_": ["SCHEDULED", "PENDING", "RUNNING"]}}})


class WorkspaceFlow(Flow[Arguments, Result]):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        settings, *rest = args or [kwargs.pop("settings")]
        # Prefect stores parameters before it validates them, and only `Settings` knows to hide credentials.
        settings = settings if isinstance(settings, Settings) else settings_from(settings)
        # Left alone, Prefect would start a server that loses task records, with its history outside the workspace.
        with nullcontext() if get_current_settings().api.url else prefect_server(settings.workspace):
            return super().__call__(settings, *rest, **kwargs)


def workspace_flow(
    run_name: Callable[[dict[str, Any]], str],
) -> Callable[[Callable[Arguments, Result]], Flow[Arguments, Result]]:
    """Decorate a function whose first parameter is `settings`. `run_name` is given the run's parameters."""
    return lambda function: WorkspaceFlow(
        function, flow_run_name=lambda: run_name(flow_run.parameters), persist_result=False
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


def close_run(client: SyncPrefectClient, id: UUID, ending: State[Any]) -> None:
    """Give a run whose process is gone, and the tasks that it left unfinished, a final state."""
    state = client.read_flow_run(id).state
    # A run that ended by itself has finished its tasks, though their records may lag; a scheduled one is being retried.
    if state is None or state.is_completed() or state.is_failed() or state.is_scheduled():
        return
    if not state.is_final():
        client.set_flow_run_state(id, ending, force=True)
    for task in client.read_task_runs(
        flow_run_filter=FlowRunFilter(id=FlowRunFilterId(any_=[id])), task_run_filter=_UNFINISHED
    ):
        client.set_task_run_state(task.id, ending, force=True)
