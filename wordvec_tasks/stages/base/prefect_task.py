"""What makes a function a Prefect task of the pipeline."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State, TaskRun
from prefect.states import Completed, Failed

from wordvec_tasks.core.errors import is_transient
from wordvec_tasks.core.urls import redact
from wordvec_tasks.stages.base.engine import BACKOFF_SECONDS
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Runtime

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

log = logging.getLogger("wordvec")

_PREFIX = "wordvec."


class RetriedTask(Task[Arguments, Result]):
    """Retried with backoff on transient faults only.

    Prefect's own cache stays off: it would still answer after the files were deleted or altered.
    """

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        super().__init__(
            function,
            name=_PREFIX + function.__name__,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=3,
            retry_delay_seconds=BACKOFF_SECONDS,
            retry_jitter_factor=0.25,
            retry_condition_fn=_worth_retrying,
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Prefect's own call would hand back the `Cached` state itself, in place of the artifact inside it.
        wants_state = kwargs.pop("return_state", False)
        state = super().__call__(*args, return_state=True, **kwargs)
        return state if wants_state else state.result()


def stage_task(
    function: Callable[Concatenate[Runtime, Arguments], Artifact],
    on_worker: Callable[[Runtime], Runtime] = lambda runtime: runtime,
) -> RetriedTask[Concatenate[Runtime, Arguments], Artifact]:
    """Time the function, and show a store hit as Prefect's `Cached` state. `on_worker` is called where it runs."""

    @wraps(function)
    def timed(runtime: Runtime, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Artifact:
        began = time.time()
        artifact = replace(function(on_worker(runtime), *args, **kwargs), span=(began, time.time()))
        return artifact if artifact.built else cast(Artifact, Completed(name="Cached", data=artifact))

    return RetriedTask(timed)


def returning_failure(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Some versions of Prefect pickle a raised error into their home, even with persistence off."""

    @wraps(function)
    def attempt(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            return cast(Result, Failed(message=redact(f"{type(error).__name__}: {error}"), data=error))

    return attempt


def _worth_retrying(task: object, run: TaskRun, state: State[Any]) -> bool:
    if not (isinstance(state.data, BaseException) and is_transient(state.data)):
        return False
    log.warning("Trying %s again after: %s", run.name, state.data)
    return True


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """The flow logs a line for each stage, and explains a failure once. Prefect would add lines for every task."""
    if not getattr(record, "task_name", "").startswith(_PREFIX):
        return True
    if record.exc_info:
        return False
    record.msg, record.args = redact(record.getMessage()), None
    return not record.msg.startswith("Finished in state")


logging.getLogger("prefect.task_runs").addFilter(_is_worth_logging)
