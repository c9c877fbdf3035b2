"""What a build takes over from an earlier release."""

import shutil
from contextlib import suppress
from dataclasses import replace
from functools import partial

from wordvec_tasks.core.errors import RUN_REPAIRS_IT, ReleaseError, SettingsError
from wordvec_tasks.query.words import Words
from wordvec_tasks.release.manifest import in_text_order
from wordvec_tasks.release.paths import LATEST, Workspace
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.settings.settings import Settings
from wordvec_tasks.stages.base.build import Parent
from wordvec_tasks.stages.graph import COOCCURRENCE, NEIGHBORS, STAGES, VOCABULARY
from wordvec_tasks.stages.vocabulary.settings import AUTO, FRESH, VocabularySettings
from wordvec_tasks.store.store import Store
from wordvec_tasks.workspace.history import History, resolve
from wordvec_tasks.workspace.ledgers import ledger_of
from wordvec_tasks.workspace.policies import Policies


def with_continuity(settings: Settings, workspace: Workspace, is_deployed: bool) -> tuple[Settings, Policies]:
    """The settings, with what `auto` means for this run, and the workspace's policies under them."""
    policies = Policies.of(workspace).under(settings, workspace)
    extend, ties = settings.vocabulary.extend, settings.vocabulary.ties
    if extend == AUTO and (is_deployed or policies.extend):
        extend = LATEST
    if ties == AUTO and (extend not in (AUTO, FRESH) or policies.extend or policies.mirror):
        ties = "spelling"
    vocabulary = settings.vocabulary.model_copy(update={"extend": extend, "ties": ties})
    settings = settings.model_copy(update={"vocabulary": vocabulary})
    return settings, policies.under(settings, workspace)


def find_parent(workspace: Workspace, settings: VocabularySettings) -> Parent | None:
    """The release that `vocabulary.extend` names."""
    name = settings.extend
    if name == LATEST and workspace.latest_id() is None:
        # A first release that was held has handed out ids too.
        name = (History(workspace).release_ids() or [FRESH])[-1]
    if name in (AUTO, FRESH):
        return None
    try:
        earlier = Reader.of_folder(workspace.releases / resolve(workspace, name))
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
    return replace(as_parent(earlier, workspace.store), ledger=partial(ledger_of, workspace, Words(earlier)))


def as_parent(release: Reader, store: Store) -> Parent:
    manifest, files = release.manifest, {}
    for key, name in (item for stage in STAGES for item in stage.files.items()):
        if name in release.manifest.files and name not in (COOCCURRENCE, NEIGHBORS):
            with suppress(ReleaseError):
                files[key] = into_store(release, name, store)
    return Parent(files, manifest.statistics, release.settings, manifest.id, in_text_order(manifest))


def into_store(release: Reader, name: str, store: Store) -> str:
    digest = release.manifest.files[name]
    return digest if store.holds(digest) else store.put(partial(shutil.copyfile, release.path(name)))
