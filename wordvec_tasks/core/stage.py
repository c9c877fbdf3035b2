"""What the graph says about one stage."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wordvec_tasks.core.section import Section


@dataclass(frozen=True, eq=False)
class Stage:
    package: ModuleType
    """Its `plan.run(build, *inputs)` builds the stage, and returns an artifact for each shard, or one in all."""
    inputs: Sequence[ModuleType] | Callable[["Section"], Sequence[ModuleType]]
    """The stages whose artifacts `run` is given, or a function of the settings that names them."""
    files: Mapping[str, str]
    """The name in a release for each of an artifact's files. A name that ends with `/` is a folder of parts."""
    sizes: Mapping[str, str] = field(default_factory=dict)
    """The statistics that summaries show, and what each one counts."""
    look_ahead: Callable[..., Mapping[str, object]] = lambda *_: {}
    """Gives `run` further arguments, from the build, all the stages that are wanted, and the inputs."""

    @property
    def name(self) -> str:
        return self.package.__name__.rpartition(".")[2]

    @property
    def plan(self) -> str:
        """The module that holds `run`. It is imported only to build, since it loads Numba."""
        return f"{self.package.__name__}.plan"

    def needs(self, settings: "Section") -> Sequence[ModuleType]:
        return self.inputs(settings) if callable(self.inputs) else self.inputs
