"""Writing down what a pipeline has built."""

from wordvec_tasks.core.code import code_digest, installed_version, libraries_of
from wordvec_tasks.release.manifest import ID_LENGTH, Manifest
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.stages.graph import STAGES
from wordvec_tasks.stages.pipeline import Pipeline
from wordvec_tasks.store.keys import digest_of


def manifest_of(built: Pipeline, settings: Settings) -> Manifest:
    libraries = {name: str(installed_version(name)) for name in ("wordvec", "prefect")}
    for stage in built.stages:
        libraries |= libraries_of(stage.plan)
    return Manifest(
        id=digest_of([built.files, settings.shaping()])[:ID_LENGTH],
        stages=[stage.name for stage in built.stages],
        settings=settings.model_dump(mode="json", exclude={"workspace"}),
        libraries=dict(sorted(libraries.items())),
        statistics=built.build.statistics,
        id_mapping=None,
        files=built.files,
        sources=built.build.sources,
        code=pipeline_digest(),
    )


def pipeline_digest() -> str:
    """Tells apart two checkouts with one version number."""
    return digest_of([code_digest(stage.plan) for stage in STAGES])[:ID_LENGTH]
