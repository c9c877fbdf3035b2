"""Sending `latest` to a mirror, and replacing what is damaged there. The caller holds the workspace's lock."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from wordvec_tasks.compute.threads import spread
from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.release.manifest import MANIFEST, MIRROR_POINTER, REPORT, Manifest
from wordvec_tasks.release.mirror import OBJECTS, RELEASES, Mirror
from wordvec_tasks.release.paths import Workspace
from wordvec_tasks.release.reader import Reader
from wordvec_tasks.store.keys import digest_of
from wordvec_tasks.workspace.history import resolve
from wordvec_tasks.workspace.mirror_rules import claim
from wordvec_tasks.workspace.status import read_note, write_note

CONCURRENT_TRANSFERS = 4
DAMAGED = "damaged"


@dataclass
class Sent:
    """What a workspace has put on a mirror."""

    stamps: dict[str, str] = field(default_factory=dict)
    """By name, how each file was listed after its upload. It is empty while the upload is not known to be whole."""

    @classmethod
    def to(cls, mirror: Mirror, workspace: Workspace) -> Self:
        return read_note(_note_file(workspace, mirror), cls)

    def save(self, mirror: Mirror, workspace: Workspace) -> None:
        write_note(_note_file(workspace, mirror), self)


def objects_of(manifest: Manifest, include: Collection[str]) -> dict[str, str]:
    """The files that a mirror gets, by their names there. Every folder of parts holds the text in some form."""
    sent = (name for name in manifest.files if "/" not in name or name.partition("/")[0] in include)
    return {f"{OBJECTS}/{manifest.files[name]}": name for name in sent}


def mirror_latest(workspace: Workspace, url: str, include: Collection[str] = (), take_over: str | None = None) -> int:
    """Returns how many files had to be uploaded."""
    mirror, latest = Mirror(url), Reader.of_folder(workspace.releases / resolve(workspace, None))
    claim(workspace, mirror, take_over)
    sent, there = Sent.to(mirror, workspace), _stamps(mirror)
    needed = _files_of(latest, include)

    def is_current(name: str) -> bool:
        if name not in there:
            return False
        # A run may write a release's manifest and report again.
        is_same = name.startswith(OBJECTS) or mirror.get(name) == _checked(latest, needed[name]).read_bytes()
        return is_same and there[name] == sent.stamps.get(name)

    uploads = {name: _checked(latest, needed[name]) for name in needed if not is_current(name)}
    # An older file that is gone may have been removed on purpose.
    damaged = {name for name, stamp in sent.stamps.items() if stamp == DAMAGED or there.get(name, stamp) != stamp}
    uploads = _replacements(workspace, damaged - set(needed), include) | uploads
    if uploads:
        # Noted first, so that `gc --mirror` also knows the files of an upload that was cut off.
        sent.stamps |= dict.fromkeys(uploads, "")
        sent.save(mirror, workspace)
        _upload(mirror, uploads, sent, workspace)
    mirror.put_if_changed(f"{latest.manifest.id}\n".encode(), MIRROR_POINTER)
    return len(uploads)


def _upload(mirror: Mirror, uploads: Mapping[str, Path], sent: Sent, workspace: Workspace) -> None:
    """Objects come first, so that no manifest names a file that is still missing."""
    done = []

    def put(name: str) -> None:
        mirror.put(uploads[name], name)
        done.append(name)

    try:
        spread(put, [name for name in uploads if name.startswith(OBJECTS)], CONCURRENT_TRANSFERS)
        for name in [name for name in uploads if name not in done]:
            put(name)
    finally:
        # After a failure too, so that the next try sends only the rest.
        if done:
            there = _stamps(mirror)
            sent.stamps |= {name: there.get(name, "") for name in done}
            sent.save(mirror, workspace)


def _files_of(release: Reader, include: Collection[str]) -> dict[str, str]:
    own = (name for name in (REPORT, MANIFEST) if Path(release.location, name).exists())
    return objects_of(release.manifest, include) | {f"{RELEASES}/{release.manifest.id}/{name}": name for name in own}


def _checked(release: Reader, name: str) -> Path:
    return release.path(name) if name in release.manifest.files else Path(release.location, name)


def _replacements(workspace: Workspace, damaged: set[str], include: Collection[str]) -> dict[str, Path]:
    """Whole copies of the older releases' damaged files, as far as the workspace still has them."""
    found: dict[str, Path] = {}
    for id in workspace.release_ids() if damaged else ():
        with suppress(ReleaseError):
            release = Reader.of_folder(workspace.releases / id)
            files = _files_of(release, include)
            found |= {name: _checked(release, files[name]) for name in files if name in damaged}
    return found


def _stamps(mirror: Mirror) -> dict[str, str]:
    return mirror.stamps(OBJECTS) | mirror.stamps(RELEASES)


def _note_file(workspace: Workspace, mirror: Mirror) -> Path:
    return workspace.statuses / f"mirror-{digest_of(str(mirror))[:16]}.json"
