"""What a refresh returns."""

from dataclasses import dataclass
from typing import Any

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.release.checks import Check


@dataclass(frozen=True)
class Outcome:
    release: str
    """The release's id."""
    stages: dict[str, dict[str, Any]]
    """For each stage, the shards `built` and `cached`, and its wall time in `seconds`."""
    statistics: dict[str, Any]
    checks: list[Check]
    previous: str | None
    """What was `latest` before the run."""
    held: str | None
    """Why the release did not become `latest`, if it did not."""
    extends_previous: bool | None
    """Whether every word of the previous release kept its id; None if there is nothing to compare."""
    same_sources: bool
    """Whether the previous release came from the same `ingest.sources`, so that the checks compared the two."""


class HeldBackError(ReleaseError):
    """The release failed a check."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome)
        self.outcome = outcome

    def __str__(self) -> str:
        id, why = self.outcome.release, self.outcome.held
        return f"release {id} is kept but did not become latest: {why}. If it is right, run `wordvec promote {id}`"
