"""The `reproduce` flow: rebuilding a release from what it holds itself."""

from dataclasses import dataclass

from wordvec_tasks.core.code import installed_version
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.release.recording import pipeline_digest
from wordvec_tasks.settings.operations import ExecutionSettings
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.stages.base.build import Build
from wordvec_tasks.stages.graph import DOCUMENTS, LEXICON, stages_needed
from wordvec_tasks.stages.pipeline import Pipeline
from wordvec_tasks.store.store import Store
from wordvec_tasks.workspace.continuity import as_parent, into_store
from wordvec_tasks.workspace.history import resolve

from .engine import start_engine
from .server.flow import sole_run
from .workspace_flow import workspace_flow


@dataclass(frozen=True)
class Reproduction:
    release: str
    identical: list[str]
    different: list[str]
    """Files whose rebuilt digest is not the manifest's."""
    changed_libraries: dict[str, list[str | None]]
    """The version then and now, for each library that differs. wordvec's has the digest of its code."""
    requirements: list[str]
    """What the release was built with, as lines for pip."""


@workspace_flow(run_name=lambda parameters: f"reproduce {parameters['release']}")
def reproduce(settings: Settings, release: str) -> Reproduction:
    """Rebuild a release from its stored documents and settings, without the cache or the sources, and compare digests.

    Args:
        settings: Only `workspace` and `execution` are used.
        release: An id, or `latest`.
    """
    workspace = Workspace(settings.workspace)
    with sole_run(workspace), workspace.store.draft() as scratch:
        original = Reader.of_folder(workspace.releases / resolve(workspace, release))
        rebuilt = _rebuild(original, Store(scratch), settings.execution)
    manifest = original.manifest
    same = {name: rebuilt.get(name) == manifest.files.get(name) for name in sorted(manifest.files | rebuilt)}
    versions = {name: [then, installed_version(name)] for name, then in manifest.libraries.items()}
    if manifest.code and len(set(versions["wordvec"])) == 1:
        versions["wordvec"] = [f"{versions['wordvec'][0]} (code {code})" for code in (manifest.code, pipeline_digest())]
    return Reproduction(
        release=manifest.id,
        identical=[name for name in same if same[name]],
        different=[name for name in same if not same[name]],
        changed_libraries={name: pair for name, pair in versions.items() if pair[0] != pair[1]},
        requirements=[_requirement(name, version) for name, version in manifest.libraries.items()],
    )


def _rebuild(original: Reader, store: Store, execution: ExecutionSettings) -> dict[str, str]:
    manifest, settings = original.manifest, original.settings
    documents = [into_store(original, name, store) for name in original.require(DOCUMENTS)]
    lexicon = into_store(original, LEXICON, store) if LEXICON in manifest.files else None
    # It holds all that it took from its parent, and continuing from itself changes nothing.
    parent = as_parent(original, store) if manifest.id_mapping and manifest.id_mapping["inherited"] else None
    with start_engine(store, execution) as engine:
        pipeline = Pipeline(Build(engine, settings, settings.seed, lexicon, documents, parent=parent))
        pipeline.run(stages_needed(manifest.stages, settings))
    return pipeline.files


def _requirement(library: str, version: str) -> str:
    return f"# a Python with Unicode {version}" if library == "unicodedata" else f"{library}=={version}"
