"""The stages on text that is in memory, with no workspace and no Prefect."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable, Mapping
from os import PathLike

import pyarrow as pa

from wordvec_tasks.api.release import Release
from wordvec_tasks.core.errors import DataError
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.release.recording import manifest_of
from wordvec_tasks.settings.load import preset_values, settings_from
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.stages.base.engine import Engine
from wordvec_tasks.stages.graph import STAGES, VOCABULARY, stages_needed
from wordvec_tasks.stages.ingest.documents import documents_table
from wordvec_tasks.stages.pipeline import Pipeline
from wordvec_tasks.stages.preprocess.task import store_lexicon
from wordvec_tasks.store.cached import Runtime
from wordvec_tasks.store.parquet import UNCOMPRESSED, write_groups
from wordvec_tasks.store.store import Store


def analyze(
    text: str | Iterable[str] | pa.Table, preset: str | None = None, overrides: Mapping[str, object] | None = None
) -> Release:
    """A release of one string, a string per document, or a table from `read_documents`, that belongs to no workspace.

    `overrides` are settings such as `{"cooccurrence.window": 2}`. Each stage is built when it is first needed.
    """
    if isinstance(text, PathLike):
        raise DataError("analyze takes text; for a file, pass it read_documents(path)")
    documents = text if isinstance(text, pa.Table) else documents_table(text)
    return Release(_OnDemand(documents, settings_from(preset_values(preset), overrides or {})))


class _OnDemand(Reader):
    """Its files are in a temporary folder that only the user can read, and that is deleted with this object."""

    def __init__(self, documents: pa.Table, settings: Settings) -> None:
        store, groups = Store(tempfile.mkdtemp(prefix="wordvec-")), [documents]
        weakref.finalize(self, shutil.rmtree, store.root, ignore_errors=True)
        part = store.put(lambda path: write_groups(path, groups[0].schema, groups, **UNCOMPRESSED))
        engine = Engine(Runtime.within(store, settings.execution.workers, settings.execution.memory))
        pipeline = Pipeline(Build(engine, settings, settings.seed, store_lexicon(store, settings.preprocess), [part]))
        super().__init__(manifest_of(pipeline, settings), lambda name: store.path(pipeline.files[name]))
        self.settings, self._pipeline = settings, pipeline
        self.require(VOCABULARY)

    def _names(self, name: str) -> list[str]:
        makers = [stage.name for stage in STAGES if name in stage.files.values()]
        if set(makers) - set(self.manifest.stages):
            self._pipeline.run(stages_needed(makers, self.settings))
            self.manifest = manifest_of(self._pipeline, self.settings)
        return super()._names(name)
