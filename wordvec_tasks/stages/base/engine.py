"""What runs a stage's tasks. This engine calls them one by one; a flow's engine makes Prefect tasks of them."""

from collections.abc import Callable, Sequence
from typing import Concatenate, ParamSpec, TypeVar

from wordvec_tasks.store.artifact import Artifact
from wordvec_tasks.store.cached import Runtime

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Stats = TypeVar("Stats")

# The last delay is repeated for any further retries.
BACKOFF_SECONDS = [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 60.0]


class Engine:
    slots = 1
    """How many tasks run at once."""
    is_cluster = False
    """Whether a stage must be cut into tasks to use all workers, since one task cannot use them as threads."""
    retries = 0

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.stage = ""
        self.files: set[str] = set()
        """The digests of the stored files and downloads that the next run would use again."""

    def begin(self, stage: str) -> None:
        """The tasks from now on belong to this stage."""
        self.stage = stage

    def submit(
        self,
        label: str,
        task: Callable[Concatenate[Runtime, Arguments], Artifact[Stats]],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Callable[[], Artifact[Stats]]:
        """Returns a function that waits for the task, and raises if it failed. Call it once."""
        return lambda: task(self.runtime, *args, **kwargs)

    def call(
        self, name: str, task: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Run a task in this process, which holds the workspace's lock and the user's credentials."""
        return task(*args, **kwargs)

    def discard(self, digests: Sequence[str]) -> None:
        """Delete large intermediate files, once what they were for is stored."""
        self.files.difference_update(digests)
        for digest in digests:
            self.runtime.store.path(digest).unlink(missing_ok=True)


def gather(pending: Sequence[Callable[[], Result]]) -> list[Result]:
    return [result() for result in pending]


def labelled(shards: Sequence[Result]) -> list[tuple[str, Result]]:
    return [(f"shard {number}/{len(shards)}", shard) for number, shard in enumerate(shards, 1)]
