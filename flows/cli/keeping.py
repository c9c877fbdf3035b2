"""Commands that look after a workspace's releases."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.core.urls import absolute, redact

from ..notices import printable
from .options import Config, Folder, Json, Overrides, ReleaseId, chosen_settings, workspace_path
from .output import print_json, print_table, progress_bars

if TYPE_CHECKING:
    from wordvec_tasks.release.paths import Workspace
    from wordvec_tasks.settings.settings import Settings
    from wordvec_tasks.workspace.policies import Policies

log = logging.getLogger("wordvec")

app = typer.Typer()
command = partial(app.command, rich_help_panel="Keep")

Id = Annotated[str, typer.Argument(metavar="ID", help="A release's id, the start of one, latest or previous.")]


@command()
def releases(workspace: Folder = None, json: Json = False) -> None:
    """List the releases, newest first."""
    from wordvec_tasks.workspace.listing import list_releases

    rows = list_releases(space := _existing(workspace_path(workspace)))
    if json:
        print_json(rows)
    else:
        cells = ([row.id, row.published, row.tokens, row.ids, row.state] for row in rows)
        print_table(cells, ["id", "published", "tokens", "ids", "state"])
        _say_if_on_hold(space)


@command()
def promote(id: Id, config: Config = None, overrides: Overrides = None, workspace: Folder = None) -> None:
    """Make a release the latest: to accept one that was held back, or to roll back."""
    from wordvec_tasks.release.manifest import read_manifest
    from wordvec_tasks.workspace import promoting
    from wordvec_tasks.workspace.delivering import check_destinations, deliver_latest
    from wordvec_tasks.workspace.history import resolve

    from ..events import announcing_by_hand

    space = _existing(chosen_settings(workspace, config, overrides=overrides).workspace)
    with space.lock():
        id, (policies, settings) = resolve(space, id), _policies(space, config, overrides)
        publish = policies.destinations(space).model_copy(update={"take_over": settings.publish.take_over})
        settings = settings.model_copy(update={"publish": publish})
        check_destinations(space, settings, read_manifest(space.releases / id))
        with announcing_by_hand(space):
            promoting.promote(space, id)
            # So that `gc --mirror` and the next rollback know all the places that now hold a release.
            policies.save(space)
            deliver_latest(space, settings)
        print(f"Release {id} is latest" + (f", here and at {redact(publish.to)}." if publish.to else "."))
        _say_if_on_hold(space)
    if policies.mirror and not publish.to:
        print(f"The mirror at {policies.mirror} was left alone; --set publish.to=URL updates it.")
    if policies.exports and not publish.exports:
        print(f"The exports were left alone, since they belong to the workspace at {policies.exporter}.")


@command()
def verify(
    release: ReleaseId = None,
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
        space, advice = _existing(location), "`wordvec run` repairs the files that it builds again, and the mirror"
        release = release and resolve(space, release)
        ids = dict.fromkeys([resolve(space, release), *([] if release else space.release_ids())])
        found[None] = {id: promoting.verify(space, id) for id in ids}
        if mirror:
            found |= _verify_own_mirror(space, release, _policies(space, config, overrides, save=False)[0])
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


@command()
def reproduce(id: Id, overrides: Overrides = None, workspace: Folder = None, json: Json = False) -> None:
    """Rebuild a release from its own documents and settings, and compare digests."""
    from wordvec_tasks.workspace.history import resolve

    from ..server.connect import prefect_server

    settings = chosen_settings(workspace, overrides=overrides)
    id = resolve(_existing(settings.workspace), id)
    with prefect_server(settings.workspace), progress_bars():
        from ..reproduce_flow import reproduce

        result = reproduce(settings, id)
    if json:
        print_json(result)
    elif not result.different:
        print(f"Release {id} was reproduced: all {len(result.identical)} data files are identical.")
    elif result.changed_libraries:
        print("# The release was built with these. Install them in a new environment, and reproduce it there.")
        print(*map(printable, result.requirements), sep="\n")
    if result.different:
        changed = [f"{name} was {then} and is {now}" for name, (then, now) in result.changed_libraries.items()]
        cause = "; ".join(changed) or "vectors and neighbours keep their bytes only on the same type of CPU"
        raise ReleaseError(f"release {id} came out differently in {', '.join(result.different)} ({cause})")


@command()
def gc(
    keep: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Keep the N newest releases, and latest. Default: publish.keep, or all."),
    ] = None,
    mirror: Annotated[bool, typer.Option("--mirror", help="Remove those releases from the mirror too.")] = False,
    config: Config = None,
    overrides: Overrides = None,
    workspace: Folder = None,
    json: Json = False,
) -> None:
    """Remove old releases, the stored files that only they need, and the details of their runs."""
    from ..purge import purge

    space = _existing(chosen_settings(workspace, config, overrides=overrides).workspace)
    with space.lock():
        policies, _ = _policies(space, config, overrides, with_logins=mirror)
        done = purge(space, policies, policies.keep if keep is None else keep, mirror)
    if json:
        print_json(done)
    else:
        print(f"Releases removed: {len(done.removed)}, kept: {len(done.kept)}. Freed {done.freed_bytes / 1e6:,.1f} MB.")
        if done.mirror:
            print(f"Removed from the mirror: releases {len(done.mirror.removed):,}, files {done.mirror.files:,}.")
        elif mirror and not policies.mirror:
            print("This workspace has no mirror. To prune one that it had, add --set publish.to=URL.")
        if done.incomplete:
            print("The purge of deleted text is not complete:")
            print(*(f"- {printable(reason)}" for reason in done.incomplete), sep="\n")
        else:
            print("The purge is complete: only the text of the newest release is left.")
    if done.mirror_error:
        raise ReleaseError(done.mirror_error)


def _say_if_on_hold(space: "Workspace") -> None:
    from wordvec_tasks.workspace.history import History

    if History(space).on_hold:
        print(
            "The workspace is rolled back. Scheduled runs will not publish until someone promotes a newer release "
            "or uses `wordvec run`."
        )


def _existing(path: str) -> "Workspace":
    from wordvec_tasks.release.paths import Workspace

    space = Workspace(path)
    if not space.exists():
        raise ReleaseError(f"{path} is not a workspace; make one with `wordvec run`, or name a --workspace")
    return space


def _policies(
    space: "Workspace",
    config: Path | None,
    overrides: Sequence[str] | None,
    save: bool = True,
    with_logins: bool = True,
) -> tuple["Policies", "Settings"]:
    """The workspace's own. The current folder's settings file counts only if it is this workspace's."""
    from wordvec_tasks.settings.file import read_settings_file
    from wordvec_tasks.settings.load import parse_overrides, settings_from
    from wordvec_tasks.workspace.policies import Policies

    from ..secrets import with_secrets

    is_its_own = config or absolute(workspace_path(None)) == absolute(str(space.root))
    file, given = read_settings_file(config) if is_its_own else {}, parse_overrides(overrides or ())
    stored, settings = Policies.of(space), settings_from(file, given)
    if save:
        # Those of an old workspace come from its releases, which may now be removed.
        stored.save(space)
    if not with_logins:
        return replace(stored.under(settings, space), mirror=stored.mirror), settings
    # The sources' logins are not needed here, and may not be set.
    publish = with_secrets(settings_from({"publish": settings.publish.model_dump(exclude_unset=True)})).publish
    settings = settings.model_copy(update={"publish": publish})
    policies = stored.under(settings, space)
    # Here `publish.to` may be given just for its login.
    if "include" not in settings.publish.model_fields_set and redact(policies.mirror or "") == stored.mirror:
        policies = replace(policies, include=stored.include)
    return policies, settings
