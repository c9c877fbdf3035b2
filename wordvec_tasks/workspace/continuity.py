"""What a build takes over from an earlier release."""

import shutil
from contextlib import suppress
from functools import partial

from wordvec_tasks.core.errors import RUN_REPAIRS_IT, ReleaseError, SettingsError
from wordvec_tasks.release.paths import LATEST, Workspace
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.stages.base.build import Parent
from wordvec_tasks.stages.graph import COOCCURRENCE, NEIGHBORS, STAGES, VOCABULARY
from wordvec_tasks.stages.vocabulary.settings import VocabularySettings
from wordvec_tasks.store.store import Store
from wordvec_tasks.workspace.history import resolve


def find_parent(workspace: Workspace, settings: VocabularySettings) -> Parent | None:
    """The release that `vocabulary.extend` names."""
    if settings.extend is None or (settings.extend == LATEST and workspace.latest_id() is None):
        return None
    try:
        earlier = Reader.of_folder(workspace.releases / resolve(workspace, settings.extend))
        if settings.extend == LATEST and VOCABULARY not in earlier.manifest.files:
            return None
        earlier.path(VOCABULARY)
    except ReleaseError as error:
        cause = str(error).removesuffix(RUN_REPAIRS_IT)
        raise ReleaseError(f"vocabulary.extend: {cause}. Extend a release that `wordvec verify` finds whole") from None
    if (unk := earlier.settings.vocabulary.unk) != settings.unk:
        raise SettingsError(
            f"vocabulary.unk is {settings.unk!r}, but release {earlier.manifest.id}, whose ids are kept, has {unk!r}; "
            "use the same, or set vocabulary.extend=none to number the words again"
        )
    return as_parent(earlier, workspace.store)


def as_parent(release: Reader, store: Store) -> Parent:
    files = {}
    for key, name in (item for stage in STAGES for item in stage.files.items()):
        if name in release.manifest.files and name not in (COOCCURRENCE, NEIGHBORS):
            with suppress(ReleaseError):
                files[key] = into_store(release, name, store)
    return Parent(files, release.manifest.statistics, release.settings)


def into_store(release: Reader, name: str, store: Store) -> str:
    digest = release.manifest.files[name]
    return digest if store.holds(digest) else store.put(partial(shutil.copyfile, release.path(name)))
