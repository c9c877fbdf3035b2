"""What a run attaches to the Prefect UI."""

from collections.abc import Sequence

from wordvec_tasks.release.workspace import Workspace

from .outcome import Outcome


class Dashboard:
    def __init__(self, stages: Sequence[str]) -> None:
        self._stages = stages

    def watch(self, stage: str, finished: int, submitted: int) -> None:
        pass

    def show(self, workspace: Workspace, outcome: Outcome) -> None:
        pass
