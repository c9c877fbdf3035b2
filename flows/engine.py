"""Running a flow's tasks on threads or on Dask, and keeping count of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from threading import Thread
from typing import Any, Concatenate, ParamSpec, TypeVar

from prefect.futures import PrefectFuture
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner
from prefect.utilities.callables import get_call_parameters

from wordvec_tasks.settings.operations import ExecutionSettings
from wordvec_tasks.stages.base.engine import Engine
from wordvec_tasks.stages.base.prefect_task import RetriedTask, returning_failure, stage_task
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Runtime
from wordvec_tasks.store.store import Store

from .progress import StageSummary, Tally, Watcher, watchers

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Stats = TypeVar("Stats")


class PrefectEngine(Engine):
    def __init__(
        self,
        runner: TaskRunner[Any],
        runtime: Runtime,
        slots: int,
        execution: ExecutionSettings,
        watchers: Sequence[Watcher],
    ) -> None:
        super().__init__(runtime)
        self.slots, self.retries, self.is_cluster = slots, execution.retries, execution.engine == "dask"
        self.between_stages: Callable[[], None] = lambda: None
        self._local_cores = None if execution.address else slots
        self._waiting: Callable[[bool], None] | None = None
        self._tallies: dict[str, Tally] = {}
        self._runner, self._watchers = runner, watchers

    def begin(self, stage: str) -> None:
        self.between_stages()
        super().begin(stage)
        self._tallies[stage] = Tally()

    def submit(
        self,
        label: str,
        task: Callable[Concatenate[Runtime, Arguments], Artifact[Stats]],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Callable[[], Artifact[Stats]]:
        """A cluster's task has one thread, unless it runs alone. So the first waits to see whether others follow."""
        parameters = get_call_parameters(task, (self.runtime, *args), kwargs)
        name, tally = f"{self.stage} {label}".strip(), self._tallies[self.stage]
        futures: list[PrefectFuture[Any]] = []

        def start(is_alone: bool = False) -> None:
            made = stage_task(task, partial(_with_all_cores, self._local_cores)) if is_alone else stage_task(task)
            futures.append(self._runner.submit(self._named(made, name), parameters))

        self._start_waiting_task(is_alone=False)
        if self.is_cluster and tally.finished == tally.submitted:
            self._waiting = start
        else:
            start()
        tally.submitted += 1
        self._report()

        def result() -> Artifact[Stats]:
            self._start_waiting_task(is_alone=True)
            artifact: Artifact[Stats] = futures[0].result()
            tally.add(artifact)
            self.files.update(artifact.files.values())
            self._report()
            return artifact

        return result

    def call(
        self, name: str, task: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        result: Result = self._named(RetriedTask(task), name)(*args, **kwargs)
        return result

    def summaries(self) -> dict[str, StageSummary]:
        return {stage: tally.summary() for stage, tally in self._tallies.items()}

    def _start_waiting_task(self, is_alone: bool) -> None:
        start, self._waiting = self._waiting, None
        if start:
            start(is_alone)

    def _named(self, task: Any, name: str) -> Any:
        # Prefect would read a plain string as a format, and file names may hold braces.
        task.task_run_name, task.retries = lambda: name, self.retries
        task.fn = returning_failure(task.fn)
        return task

    def _report(self) -> None:
        tally = self._tallies[self.stage]
        for watch in self._watchers:
            watch(self.stage, tally.finished, tally.submitted)


def _with_all_cores(most: int | None, runtime: Runtime) -> Runtime:
    """Called on the Dask worker, whose machine may be larger than this one."""
    return Runtime.within(runtime.store, most, runtime.memory)


@contextmanager
def start_engine(store: Store, execution: ExecutionSettings, *watching: Watcher) -> Iterator[PrefectEngine]:
    with ExitStack() as stack:
        if execution.engine == "dask":
            from .cluster import start_cluster

            runner, slots = stack.enter_context(start_cluster(execution))
            runtime = Runtime(store, 1, execution.memory)
        else:
            runtime = Runtime.within(store, execution.workers, execution.memory)
            runner, slots = stack.enter_context(ThreadPoolTaskRunner(max_workers=runtime.workers)), runtime.workers
        try:
            yield PrefectEngine(runner, runtime, slots, execution, [*watching, *watchers.get()])
        except BaseException as error:
            if not isinstance(error, Exception):
                # Closing waits for running kernels, which cannot be interrupted. Ctrl-C must not wait with it.
                Thread(target=stack.pop_all().close, daemon=True).start()
            raise
