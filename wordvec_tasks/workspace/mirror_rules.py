"""Which workspace may write to a mirror, and which releases the mirror may get."""

import hmac
import os
import re

from wordvec_tasks.core.errors import ReleaseError, SettingsError
from wordvec_tasks.release.manifest import MANIFEST, MIRROR_POINTER, Manifest, in_text_order
from wordvec_tasks.release.mirror import OBJECTS, OWNER, RELEASES, Mirror
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.release.rights import close_if_left_open, make_private_folder
from wordvec_tasks.stages.vocabulary.settings import VocabularySettings
from wordvec_tasks.workspace.history import History
from wordvec_tasks.workspace.policies import Policies

_ANY = "any"
_NAME_LENGTH = 16


def name_of(workspace: Workspace) -> str:
    """How a mirror knows its workspace. A copy has the same key, so the place counts too."""
    place = b"mirror of " + os.fsencode(workspace.root.resolve())
    return hmac.new(workspace.secret(), place, "sha256").hexdigest()[:_NAME_LENGTH]


def require_own(workspace: Workspace, mirror: Mirror, take_over: str | None = None) -> str | None:
    """Refuse another workspace's mirror, unless `take_over` names that one. Returns the name in `owner.txt`."""
    owner = re.sub(rb"\W", b"", mirror.get(OWNER) or b"")[:_NAME_LENGTH].decode() or None
    if owner:
        other = None if owner == name_of(workspace) else owner
    else:
        # Version 0.1.0 wrote no owner. The mirror is ours if its latest release came from here.
        latest, sender = mirror.latest_id(), Policies.of(workspace).old_mirrors.get(str(mirror))
        other = None if latest in History(workspace).made and sender in (None, "", str(workspace.root)) else latest
    if other and take_over not in (other, _ANY):
        raise SettingsError(
            f"the mirror at {mirror} belongs to another workspace, and was left alone. For a trial, use "
            "--set publish.to=none. If this workspace replaces that one, or is that one in a new place, "
            f"run once with --set publish.take_over={other}"
        )
    return owner


def claim(workspace: Workspace, mirror: Mirror, take_over: str | None) -> None:
    owner = require_own(workspace, mirror, take_over)
    if folder := mirror.folder():
        make_private_folder(folder)
        if owner is None and (folder / MIRROR_POINTER).exists():
            close_if_left_open(folder, [folder / name for name in (OBJECTS, RELEASES, MIRROR_POINTER)])
    if owner != name_of(workspace):
        mirror.put(f"{name_of(workspace)}\n".encode(), OWNER)


def require_safe_order(mirror: Mirror, release: Manifest, settings: VocabularySettings) -> None:
    """Rare words whose ids follow the text spell its sentences. A mirror that has such ids already may keep them."""
    # As recorded: to version 0.1.0 this order was the only one, and so nobody's choice.
    recorded = release.settings["vocabulary"]
    is_chosen = "appearance" in (settings.ties, recorded.get("ties")) or recorded["order"] == "first_seen"
    if is_chosen or not in_text_order(release):
        return
    if mirror.get(f"{RELEASES}/{release.id}/{MANIFEST}"):
        return
    if (id := mirror.latest_id()) and (latest := mirror.manifest(id)) and in_text_order(latest):
        return
    raise ReleaseError(
        f"release {release.id} was not sent to {mirror}: its rare words are numbered in the order of the text, so its "
        "vocabulary can spell sentences. Run once with --set vocabulary.extend=none and publish.to set, which changes "
        "the ids. To keep the ids and accept this, set vocabulary.ties=appearance"
    )
