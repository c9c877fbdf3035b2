"""A reader that builds each stage when one of its files is first needed."""

from collections.abc import Sequence
from dataclasses import replace
from threading import RLock
from typing import Self

from wordvec_tasks.api.scratch import Scratch
from wordvec_tasks.core.code import libraries_of
from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.release.manifest import ID_LENGTH, IdMapping, Manifest
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.release.recording import manifest_of, pipeline_digest
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.stages.base.engine import Engine
from wordvec_tasks.stages.graph import DOCUMENTS, LEXICON, STAGES, stages_needed
from wordvec_tasks.stages.pipeline import Pipeline
from wordvec_tasks.stages.preprocess.task import store_lexicon
from wordvec_tasks.store.cached import Runtime
from wordvec_tasks.store.keys import digest_of
from wordvec_tasks.store.store import Store


class OnDemand(Reader):
    """Its store is a scratch folder, which is deleted with this object."""

    def __init__(self, scratch: Scratch, manifest: Manifest, pipeline: Pipeline | None = None) -> None:
        # Nothing here refers back to the reader, so the folder goes as soon as the reader does.
        store, files = Store(scratch.folder), dict(manifest.files)
        super().__init__(manifest, lambda name: store.path(files[name]))
        self._scratch, self._store, self._files, self._building = scratch, store, files, RLock()
        self._pipeline = pipeline

    @classmethod
    def begin(cls, scratch: Scratch, settings: Settings, documents: Sequence[str]) -> Self:
        """Build up to the vocabulary from these parts in the folder's store or, with none, from `ingest.sources`."""
        store = Store(scratch.folder)
        pipeline = _pipeline(store, settings, store_lexicon(store, settings.preprocess), documents)
        pipeline.run(stages_needed(["vocabulary"], settings))
        manifest = manifest_of(pipeline, settings)
        # The files so far, the settings, the code and the libraries decide all later files.
        id = digest_of([manifest.id, manifest.code, [libraries_of(stage.plan) for stage in STAGES]])[:ID_LENGTH]
        digest = manifest.statistics["vocabulary"]["mapping"]
        mapping = IdMapping(digest=digest, inherited=0, previous=None, extends_previous=None)
        return cls(scratch, replace(manifest, id=id, id_mapping=mapping), pipeline)

    def __reduce__(self) -> tuple[object, ...]:
        """All that is built goes along, so that a copy gives the same answers on any machine."""
        with self._building:
            files = [*self._store.objects.iterdir(), *self._store.records.iterdir()]
            stored = {f"{file.parent.name}/{file.name}": file.read_bytes() for file in files}
            return _restore, (self.manifest.to_bytes(), stored)

    def complete(self) -> None:
        self._build([stage.name for stage in STAGES])

    def _names(self, name: str) -> list[str]:
        self._build([stage.name for stage in STAGES if name in stage.files.values()])
        return super()._names(name)

    def _build(self, stages: list[str]) -> None:
        with self._building:
            if set(stages) <= set(self.manifest.stages):
                return
            pipeline = self._pipeline = self._pipeline or self._resume()
            pipeline.run(stages_needed([*self.manifest.stages, *stages], self.settings))
            built, known = manifest_of(pipeline, self.settings), self.manifest
            self._files |= built.files
            # A resumed pipeline has not seen the sources, nor what was dropped from them.
            statistics = built.statistics | known.statistics
            self.manifest = replace(
                known, stages=built.stages, libraries=built.libraries, files=dict(self._files), statistics=statistics
            )

    def _resume(self) -> Pipeline:
        """After unpickling. The stages that were built are found in the cache."""
        manifest = self.manifest
        libraries = {name: version for stage in STAGES for name, version in libraries_of(stage.plan).items()}
        if manifest.code != pipeline_digest() or any(manifest.libraries.get(n, v) != v for n, v in libraries.items()):
            raise ReleaseError(
                f"release {manifest.id} was pickled with other versions of wordvec or its libraries, before this part "
                "of it was built. Call `analyze` again, and use `save` to keep a whole release"
            )
        documents = [manifest.files[name] for name in manifest.parts(DOCUMENTS)]
        return _pipeline(self._store, self.settings, manifest.files.get(LEXICON), documents)


def _pipeline(store: Store, settings: Settings, lexicon: str | None, documents: Sequence[str]) -> Pipeline:
    engine = Engine(Runtime.within(store, settings.execution.workers, settings.execution.memory))
    return Pipeline(Build(engine, settings, settings.seed, lexicon, documents))


def _restore(manifest: bytes, stored: dict[str, bytes]) -> OnDemand:
    scratch = Scratch()
    for name, content in stored.items():
        (scratch.folder / name).parent.mkdir(exist_ok=True)
        (scratch.folder / name).write_bytes(content)
    return OnDemand(scratch, Manifest.from_bytes(manifest, "the pickle"))
