"""The `reproduce` flow: rebuilding a release from what it holds itself."""

import shutil
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import cast

import pyarrow as pa

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.query.opening import open_folder
from wordvec_tasks.query.release import Release
from wordvec_tasks.release.manifest import LEXICON
from wordvec_tasks.release.workspace import Workspace
from wordvec_tasks.settings.operations import ExecutionSettings
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.settings.stages import Stage
from wordvec_tasks.stages.preprocess.lexicon import NO_LEXICON, load_lexicon
from wordvec_tasks.store.store import Store

from .engine import start_engine
from .pipeline import Pipeline
from .server.flow import sole_run, workspace_flow


@dataclass(frozen=True)
class Reproduction:
    release: str
    identical: list[str]
    different: list[str]
    """Files whose rebuilt digest is not the manifest's."""
    changed_libraries: dict[str, list[str]]
    """The version then and now, for each library that differs."""


@workspace_flow(run_name=lambda parameters: f"reproduce {parameters['release']}")
def reproduce(settings: Settings, release: str) -> Reproduction:
    """Rebuild a release from its stored documents and settings, without the cache or the sources, and compare digests.

    Args:
        settings: Only `workspace` and `execution` are used.
        release: An id, or `latest`.
    """
    workspace = Workspace(settings.workspace)
    with sole_run(workspace), workspace.store.draft() as scratch:
        original = open_folder(workspace.releases / workspace.resolve(release))
        rebuilt = _rebuild(original, Store(scratch), settings.execution)
    manifest = original.manifest
    same = {name: rebuilt.get(name) == manifest.files.get(name) for name in sorted(manifest.files | rebuilt)}
    changed = {name: [then, version(name)] for name, then in manifest.libraries.items() if version(name) != then}
    return Reproduction(manifest.id, [n for n in same if same[n]], [n for n in same if not same[n]], changed)


def _rebuild(original: Release, store: Store, execution: ExecutionSettings) -> dict[str, str]:
    manifest = original.manifest
    documents = []
    for name in manifest.parts("documents"):
        documents.append(store.put(partial(shutil.copyfile, original.path(name))))
        if documents[-1] != manifest.files[name]:
            raise ReleaseError(f"{name} of release {manifest.id} was altered, so nothing can be rebuilt from it")
    lexicon = load_lexicon(original.path(LEXICON)) if LEXICON in manifest.files else NO_LEXICON
    # The words that it extended are the start of its own list.
    inherited = manifest.id_mapping["inherited"] if manifest.id_mapping else 0
    words = pa.array(original.words[:inherited] if inherited else [], pa.string())
    with start_engine(store, execution) as engine:
        pipeline = Pipeline(engine, Settings.model_validate(manifest.settings), cast(list[Stage], manifest.stages))
        pipeline.build(documents, lexicon, words)
    return pipeline.files
