"""The reference that tasks pass to each other in place of data."""

from dataclasses import dataclass, field
from typing import Any, Generic, cast

from typing_extensions import TypeVar

Stats = TypeVar("Stats", default=Any)


@dataclass(frozen=True)
class Artifact(Generic[Stats]):
    files: dict[str, str]
    """The digest of each stored file, by a name of the stage's choosing."""
    stats: Stats = field(default_factory=lambda: cast(Stats, {}))
    """JSON facts about the files, cached with them."""
    built: int = 1
    """How many shards were computed for it."""
    cached: int = 0
    """How many shards were found in the store."""
    span: tuple[float, float] = (0.0, 0.0)
    """When its task began and ended, in seconds since the epoch."""

    def __getitem__(self, name: str) -> str:
        return self.files[name]
