"""What a refresh returns."""

from dataclasses import dataclass

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.core.statistics import Statistics
from wordvec_tasks.workspace.publishing import Verdict

from .progress import StageSummary


@dataclass(frozen=True)
class Outcome(Verdict):
    stages: dict[str, StageSummary]
    statistics: Statistics


class HeldBackError(ReleaseError):
    """The release failed a check."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome)
        self.outcome = outcome

    def __str__(self) -> str:
        return self.outcome.sentence()
