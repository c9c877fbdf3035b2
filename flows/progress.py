"""How a run tells whoever watches how far it is."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypedDict

from wordvec_tasks.store.artifact import Artifact

Watcher = Callable[[str, int, int], None]
"""Called with a stage's name, its finished tasks and its tasks so far."""

watchers: ContextVar[tuple[Watcher, ...]] = ContextVar("watchers", default=())


class StageSummary(TypedDict):
    built: int
    """Shards."""
    cached: int
    seconds: float


@dataclass
class Tally:
    """What one stage built, reused and cost."""

    built: int = 0
    cached: int = 0
    submitted: int = 0
    finished: int = 0
    spans: list[tuple[float, float]] = field(default_factory=list)

    def add(self, artifact: Artifact) -> None:
        self.finished += 1
        self.built += artifact.built
        self.cached += artifact.cached
        self.spans.append(artifact.span)

    @property
    def seconds(self) -> float:
        """The wall time during which any of the stage's tasks was running."""
        total = reached = 0.0
        for start, end in sorted(self.spans):
            total += max(end - max(start, reached), 0)
            reached = max(reached, end)
        return total

    def summary(self) -> StageSummary:
        return {"built": self.built, "cached": self.cached, "seconds": round(self.seconds, 3)}
