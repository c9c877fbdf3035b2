"""What a refresh returns."""

from dataclasses import dataclass

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.core.statistics import Statistics
from wordvec_tasks.workspace.publishing import Verdict

from .progress import StageSummary

HOLD_TAG = "held-by-rollback"


@dataclass(frozen=True)
class Outcome(Verdict):
    stages: dict[str, StageSummary]
    statistics: Statistics


class HeldBackError(ReleaseError):
    """The release failed a check."""

    def __init__(self, outcome: Outcome, report: str) -> None:
        super().__init__(f"{outcome.sentence()} Report: {report}")
        self.outcome = outcome

    def __reduce__(self) -> tuple[type[ReleaseError], tuple[str]]:
        # Prefect pickles an error that leaves a user's own flow, and the outcome holds words of the corpus.
        return ReleaseError, (str(self),)
