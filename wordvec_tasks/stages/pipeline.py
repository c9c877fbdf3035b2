"""Building the stages of the graph, and collecting their files under the names that they have in a release."""

import time
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from wordvec_tasks.core.stage import Stage
from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.store.artifact import Artifact


class Pipeline:
    def __init__(self, build: Build) -> None:
        self.build, self.began = build, time.monotonic()
        self.stages: list[Stage] = []
        """Those that are built."""
        self.files: dict[str, str] = {}
        self._artifacts: dict[ModuleType, list[Artifact]] = {}

    def run(self, stages: Sequence[Stage]) -> None:
        """Build those of the stages that are not built yet. They come from `stages_needed`."""
        build, wanted = self.build, [stage.package for stage in stages]
        for stage in [stage for stage in stages if stage not in self.stages]:
            build.engine.begin(stage.name)
            inputs = [self._artifacts[needed] for needed in stage.needs(build.settings)]
            further = stage.look_ahead(build, wanted, *inputs)
            artifacts = self._artifacts[stage.package] = import_module(stage.plan).run(build, *inputs, **further)
            for file, name in stage.files.items():
                self.files |= _named(name, [artifact[file] for artifact in artifacts if file in artifact.files])
            self.stages.append(stage)


def _named(name: str, digests: list[str]) -> dict[str, str]:
    if not name.endswith("/"):
        return {name: digests[0]} if digests else {}
    # Parts sort by name into corpus order.
    width = max(5, len(str(len(digests))))
    return {f"{name}part-{number:0{width}}.parquet": digest for number, digest in enumerate(digests)}
