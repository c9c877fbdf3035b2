"""Running a flow's tasks on threads or on Dask, and keeping count of them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from threading import Thread
from typing import Any, Concatenate, ParamSpec, TypeVar

from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner
from prefect.utilities.callables import get_call_parameters

from wordvec_tasks.compute.threads import usable_cores
from wordvec_tasks.settings.operations import ExecutionSettings
from wordvec_tasks.stage import RetriedTask, Runtime
from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.store import Store

from .progress import Tally, Watcher, watchers

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

Pending = Callable[[], Artifact]
"""Waits for a submitted task, and raises if it failed. To be called once."""

# About what the hungriest task on one shard needs.
_TASK_MEMORY = 200_000_000


class Engine:
    def __init__(
        self, runner: TaskRunner[Any], runtime: Runtime, slots: int, retries: int, watchers: Sequence[Watcher]
    ) -> None:
        self.runtime = runtime
        self.slots = slots
        """How many tasks run at once."""
        self.tallies: dict[str, Tally] = defaultdict(Tally)
        self.files: set[str] = set()
        """The digest of every file that a task has returned."""
        self.retries = retries
        self._runner, self._watchers = runner, watchers

    @property
    def is_cluster(self) -> bool:
        """Whether a stage must be cut into tasks to use all workers, since one task cannot use them as threads."""
        return not isinstance(self._runner, ThreadPoolTaskRunner)

    def submit(
        self,
        stage: str,
        label: str,
        task: RetriedTask[Concatenate[Runtime, Arguments], Artifact],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Pending:
        parameters = get_call_parameters(task.fn, (self.runtime, *args), kwargs)
        future = self._runner.submit(self._named(task, f"{stage} {label}".strip()), parameters)
        tally = self.tallies[stage]
        tally.submitted += 1
        self._report(stage)

        def result() -> Artifact:
            artifact: Artifact = future.result()
            tally.add(artifact)
            self.files.update(artifact.files.values())
            self._report(stage)
            return artifact

        return result

    def call(
        self, name: str, task: RetriedTask[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Run a task in the flow's own process, which holds the workspace's lock and the user's credentials."""
        result: Result = self._named(task, name)(*args, **kwargs)
        return result

    def discard(self, artifacts: Sequence[Artifact]) -> None:
        """Delete large intermediate files, once what they were for is stored."""
        for digest in {digest for artifact in artifacts for digest in artifact.files.values()}:
            self.files.discard(digest)
            self.runtime.store.path(digest).unlink(missing_ok=True)

    def _named(self, task: Any, name: str) -> Any:
        # Prefect would read a plain string as a format, and file names may hold braces.
        return task.with_options(task_run_name=lambda: name, retries=self.retries)

    def _report(self, stage: str) -> None:
        for watch in self._watchers:
            watch(stage, self.tallies[stage].finished, self.tallies[stage].submitted)


def gather(pending: Sequence[Pending]) -> list[Artifact]:
    return [result() for result in pending]


@contextmanager
def start_engine(store: Store, execution: ExecutionSettings, *watching: Watcher) -> Iterator[Engine]:
    runtime = Runtime(store, execution.workers or usable_cores(), execution.memory)
    with ExitStack() as stack:
        if execution.engine == "dask":
            from .cluster import start_cluster

            runner, slots = stack.enter_context(start_cluster(execution))
            runtime = replace(runtime, workers=1)
        else:
            runtime = replace(runtime, workers=max(1, min(runtime.workers, runtime.memory // _TASK_MEMORY)))
            runner, slots = stack.enter_context(ThreadPoolTaskRunner(max_workers=runtime.workers)), runtime.workers
        try:
            yield Engine(runner, runtime, slots, execution.retries, [*watching, *watchers.get()])
        except BaseException as error:
            if not isinstance(error, Exception):
                # Closing waits for running kernels, which cannot be interrupted. Ctrl-C must not wait with it.
                Thread(target=stack.pop_all().close, daemon=True).start()
            raise
