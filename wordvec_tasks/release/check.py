"""The result of one gate."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    name: str
    value: float
    limit: float
    passed: bool
    finding: str = ""
    """What the value means, in plain words."""

    def __str__(self) -> str:
        return self.finding or f"checks.{self.name} is {self.limit:g}, and this release has {self.value:.4g}"
