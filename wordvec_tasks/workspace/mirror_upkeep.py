"""Checking a mirror's files, and removing those that are no longer wanted."""

import hashlib
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from wordvec_tasks.compute.threads import spread
from wordvec_tasks.core import connections
from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.release.manifest import MANIFEST, MIRROR_POINTER, REPORT, Manifest, read_manifest
from wordvec_tasks.release.mirror import OBJECTS, OWNER, RELEASES, Mirror, retried
from wordvec_tasks.release.paths import LATEST, Workspace
from wordvec_tasks.store.files import TEMPORARY, sha256_of
from wordvec_tasks.workspace.history import History
from wordvec_tasks.workspace.mirror_rules import require_own
from wordvec_tasks.workspace.mirroring import CONCURRENT_TRANSFERS, DAMAGED, Sent, objects_of

_RELEASE_FILE = re.compile(rf"{RELEASES}/([0-9a-f]{{12}})/(?:{MANIFEST}|{REPORT})")
_OBJECT = re.compile(rf"{OBJECTS}/[0-9a-f]{{64}}")
_DRAFT = re.compile(rf"{re.escape(TEMPORARY)}({OBJECTS}-[0-9a-f]{{64}}|{RELEASES}-[0-9a-f]{{12}}-.*)")


def verify_mirror(
    mirror: Mirror, release: str | None = None, workspace: Workspace | None = None, include: Collection[str] = ()
) -> dict[str, list[str]]:
    """Read the files of one release, or else of the mirror's latest and the workspace's others, and say what is wrong.

    With the mirror's own `workspace`, whose lock the caller holds, the next publish replaces the damaged files.
    """
    latest = retried(mirror.latest_id)
    if not (latest or workspace):
        raise ReleaseError(f"{mirror} has no release; `publish.to` mirrors one there")
    release = latest if release == LATEST else release
    sent = Sent.to(mirror, workspace) if workspace else Sent()
    published = _release_ids([*sent.stamps, *retried(partial(mirror.find, RELEASES))]) if workspace else set()
    local = workspace.release_ids() if workspace else []
    ids = [release] if release else [*filter(None, [latest]), *(id for id in local if id in published and id != latest)]
    if release and workspace and release not in published:
        return {}
    problems: dict[str, list[str]] = {id: [] for id in ids}
    if not release and workspace and (own := workspace.latest_id()) and own != latest:
        problems.setdefault(own, []).append(f"it is latest, but {MIRROR_POINTER} does not name it")
    found: dict[str, str | None] = {}
    for id in ids:
        folder = workspace.releases / id if workspace and id in local else None
        try:
            manifest = retried(partial(mirror.manifest, id))
        except ReleaseError:
            manifest = None
        if manifest is None:
            problems[id].append(f"{MANIFEST} is missing or damaged")
            sent.stamps[f"{RELEASES}/{id}/{MANIFEST}"] = DAMAGED
            continue
        labels = objects_of(manifest, [name.partition("/")[0] for name in manifest.files])
        digests = {name: manifest.files[label] for name, label in labels.items()}
        required = {*objects_of(manifest, include if id == latest else ()), *sent.stamps}
        if folder and (folder / REPORT).exists():
            report = f"{RELEASES}/{id}/{REPORT}"
            labels[report], digests[report] = REPORT, sha256_of(folder / REPORT)
        unread = [name for name in digests if name not in found]
        found |= zip(unread, spread(partial(_digest, mirror), unread, CONCURRENT_TRANSFERS), strict=True)
        for name, digest in digests.items():
            if found[name] != digest and (found[name] or name in required):
                problems[id].append(f"{labels[name]} is {'damaged' if found[name] else 'missing'}")
                sent.stamps[name] = DAMAGED
    if workspace and any(problems.values()):
        sent.save(mirror, workspace)
    return problems


def _digest(mirror: Mirror, name: str) -> str | None:
    def read() -> str | None:
        with suppress(connections.MissingError), connections.open_url(f"{mirror.url}/{name}") as file:
            digest = hashlib.sha256()
            while block := file.read(1 << 20):
                digest.update(block)
            return digest.hexdigest()
        return None

    return retried(read)


@dataclass(frozen=True)
class Pruned:
    removed: list[str]
    """Releases."""
    files: int
    latest: str | None
    others: list[str]
    """Releases and objects that stay because this workspace is not known to have put them there."""


def prune_mirror(workspace: Workspace, mirror: Mirror, include: Collection[str]) -> Pruned:
    """Remove what this workspace put there, unless it still has the release or the mirror's `latest` needs it.

    Folders of parts that `include` does not name go too. The caller holds the workspace's lock.
    """
    require_own(workspace, mirror)
    latest, sent, local = mirror.latest_id(), Sent.to(mirror, workspace), workspace.release_ids()
    there = mirror.find(OBJECTS) | mirror.find(RELEASES)
    ids = _release_ids(there)
    manifests = {id: found for id in {*ids, *filter(None, [latest])} if (found := _manifest(workspace, mirror, id))}
    if latest and latest not in manifests:
        raise ReleaseError(f"{mirror} was not pruned, since its latest release is damaged. Run `wordvec run` first")
    ours = _with_relatives({*History(workspace).made, *_release_ids(sent.stamps)}, manifests)
    doomed = sorted(id for id in ids & ours if id not in local and id != latest)
    unwanted, needed = {name for name in sent.stamps if name.startswith(OBJECTS)}, set[str]()
    # Until this version has published there, readers may count on all that 0.1.0 sent for `latest`.
    whole = None if mirror.get(OWNER) else latest
    for id, manifest in manifests.items():
        every = {f"{OBJECTS}/{digest}" for digest in manifest.files.values()}
        unwanted |= every if id in ours else set()
        if id not in doomed:
            needed.update(objects_of(manifest, include) if id in ours and id != whole else every)

    # Manifests go last, so that the next try still finds the objects if this one is cut off.
    files = [name for name in mirror.find("", depth=1) if _DRAFT.fullmatch(name)]
    files += sorted((unwanted - needed) & there.keys())
    spread(mirror.remove, files, CONCURRENT_TRANSFERS)
    for name in (f"{RELEASES}/{id}/{name}" for id in doomed for name in (REPORT, MANIFEST)):
        if name in there:
            mirror.remove(name)
            files.append(name)
    left = (there.keys() - files) | needed
    sent.stamps = {name: stamp for name, stamp in sent.stamps.items() if name in left}
    sent.save(mirror, workspace)
    strays = (name for name in there if _OBJECT.fullmatch(name) and name not in needed and name not in unwanted)
    return Pruned(doomed, len(files), latest, [*(f"{RELEASES}/{id}" for id in sorted(ids - ours)), *strays])


def _release_ids(names: Collection[str]) -> set[str]:
    return {match[1] for name in names if (match := _RELEASE_FILE.fullmatch(name))}


def _manifest(workspace: Workspace, mirror: Mirror, id: str) -> Manifest | None:
    for read in partial(read_manifest, workspace.releases / id), partial(mirror.manifest, id):
        with suppress(ReleaseError):
            return read()
    return None


def _with_relatives(ours: set[str], manifests: Mapping[str, Manifest]) -> set[str]:
    """Version 0.1.0 forgot the releases that it removed. But each one names the release that was `latest` before it."""
    links = [
        {id, previous}
        for id, manifest in manifests.items()
        if "include" not in manifest.settings["publish"]
        and (previous := manifest.id_mapping and manifest.id_mapping["previous"])
    ]
    while joined := [link for link in links if len(link & ours) == 1]:
        ours = ours.union(*joined)
    return ours
