"""The command `verify`, for a workspace and for a mirror."""

import logging
import os
from typing import TYPE_CHECKING, Annotated

import typer

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.core.urls import redact

from .existing import existing, policies_for
from .options import Config, Folder, Json, Overrides, chosen_settings, workspace_path
from .output import print_json, print_table

if TYPE_CHECKING:
    from wordvec_tasks.release.paths import Workspace
    from wordvec_tasks.workspace.policies import Policies

log = logging.getLogger("wordvec")


def verify(
    release: Annotated[str | None, typer.Option(metavar="ID", help="A release. Default: every release.")] = None,
    mirror: Annotated[bool, typer.Option(help="Also read the workspace's mirror, if it has one.")] = True,
    config: Config = None,
    overrides: Overrides = None,
    workspace: Folder = None,
    json: Json = False,
) -> None:
    """Hash the files of every release, or of one, and compare them with its manifest. -w may name a mirror."""
    from wordvec_tasks.release.paths import is_mirror
    from wordvec_tasks.workspace import promoting
    from wordvec_tasks.workspace.history import resolve

    location = workspace_path(workspace) if workspace or not config else chosen_settings(None, config).workspace
    found: dict[str | None, dict[str, list[str]]] = {}
    if is_mirror(location):
        from wordvec_tasks.release.mirror import REPAIR, Mirror
        from wordvec_tasks.workspace.mirror_upkeep import verify_mirror

        found[redact(location)], advice = verify_mirror(Mirror(location), release), REPAIR
    else:
        space, advice = existing(location), "`wordvec run` repairs the files that it builds again, and the mirror"
        release = release and resolve(space, release)
        ids = dict.fromkeys([resolve(space, release), *([] if release else space.release_ids())])
        found[None] = {id: promoting.verify(space, id) for id in ids}
        if mirror:
            found |= _verify_own_mirror(space, release, policies_for(space, config, overrides, save=False)[0])
    rows = [(id, place, problems) for place, releases in found.items() for id, problems in releases.items()]
    if json:
        print_json([{"release": id, "mirror": at, "ok": not said, "problems": said} for id, at, said in rows])
    else:
        print_table((_at(id, at), problem) for id, at, problems in rows for problem in problems or ["whole"])
    if damaged := [_at(id, at) for id, at, problems in rows if problems]:
        raise ReleaseError(f"damaged: {', '.join(damaged)}. {advice}")


def _at(id: str, mirror: str | None) -> str:
    return f"{id} at {mirror}" if mirror else id


def _verify_own_mirror(
    space: "Workspace", release: str | None, policies: "Policies"
) -> dict[str | None, dict[str, list[str]]]:
    if not policies.mirror or policies.workspace != str(space.root):
        return {}
    if "***" in policies.mirror:
        log.warning("The mirror at %s was not checked. Give its login with --set publish.to=URL.", policies.mirror)
        return {}
    from wordvec_tasks.release.mirror import Mirror  # fsspec is slow to import.
    from wordvec_tasks.workspace.mirror_upkeep import verify_mirror

    mirror = Mirror(policies.mirror)
    if not os.access(space.statuses, os.W_OK):
        return {str(mirror): verify_mirror(mirror, release)}
    with space.lock():
        return {str(mirror): verify_mirror(mirror, release, space, policies.include)}
