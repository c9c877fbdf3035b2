"""What a stage's `run` is given besides its inputs."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wordvec_tasks.compute.ledger import Ledger
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.core.section import Kind, Section
from wordvec_tasks.core.statistics import SourceRecord, Statistics
from wordvec_tasks.stages.base.engine import Engine
from wordvec_tasks.store.cached import Runtime


@dataclass(frozen=True)
class Parent:
    """The release that a build continues from. `reproduce` gives a release itself as its parent."""

    files: Mapping[str, str]
    """The digests of its undamaged single files, which are in the store, by their names in an artifact."""
    statistics: Statistics
    settings: Section
    id: str = ""
    in_text_order: bool = True
    ledger: Callable[[], Ledger] | None = None
    """Reads the ids that its workspace has handed out."""


@dataclass
class Build:
    """One run of the pipeline. Each stage adds to its `statistics`."""

    engine: Engine
    settings: Section
    seed: int
    lexicon: str | None = None
    """The digest of the stop words and the dictionary."""
    documents: Sequence[str] = ()
    """Parts in the store, to build from in place of the sources."""
    workspace: Path | None = None
    """A folder that is no part of the corpus, wherever it lies."""
    parent: Parent | None = None
    statistics: Statistics = field(default_factory=lambda: Statistics(dropped={}, repaired=0, ignored=[], skipped=[]))
    sources: list[SourceRecord] = field(default_factory=list)

    @property
    def runtime(self) -> Runtime:
        return self.engine.runtime

    def section(self, kind: type[Kind]) -> Kind:
        return self.settings.section(kind)

    def count_dropped(self, by_reason: Iterable[dict[str, int]]) -> None:
        self.statistics["dropped"] = dict(sum(map(Counter, by_reason), Counter(self.statistics["dropped"])))

    def no_tokens(self) -> DataError:
        left_out = [*self.statistics["skipped"], *self.statistics["ignored"]]
        example = " ({name}: {reason})".format(**left_out[0]) if left_out else ""
        return DataError(f"the corpus has no tokens{example}; `wordvec run --dry-run` shows what each source gives")
