"""Commands that look after a workspace's releases."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from wordvec_tasks.core.errors import ReleaseError
from wordvec_tasks.core.urls import redact

from ..notices import printable
from .existing import existing, policies_for
from .options import Config, Folder, Json, Overrides, chosen_settings, workspace_path
from .output import print_json, print_table, progress_bars
from .verifying import verify

if TYPE_CHECKING:
    from wordvec_tasks.release.paths import Workspace

app = typer.Typer()
command = partial(app.command, rich_help_panel="Manage releases")

Id = Annotated[str, typer.Argument(metavar="ID", help="A release's id, the start of one, latest or previous.")]


@command()
def releases(workspace: Folder = None, json: Json = False) -> None:
    """List the releases, newest first."""
    from wordvec_tasks.workspace.listing import list_releases

    rows = list_releases(space := existing(workspace_path(workspace)))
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

    space = existing(chosen_settings(workspace, config, overrides=overrides).workspace)
    with space.lock():
        id, (policies, settings) = resolve(space, id), policies_for(space, config, overrides)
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


command()(verify)


@command()
def reproduce(id: Id, overrides: Overrides = None, workspace: Folder = None, json: Json = False) -> None:
    """Rebuild a release from its own documents and settings, and compare digests."""
    from wordvec_tasks.workspace.history import resolve

    from ..server.connect import prefect_server

    settings = chosen_settings(workspace, overrides=overrides)
    id = resolve(existing(settings.workspace), id)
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

    space = existing(chosen_settings(workspace, config, overrides=overrides).workspace)
    with space.lock():
        policies, _ = policies_for(space, config, overrides, with_logins=mirror)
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
