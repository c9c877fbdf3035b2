"""Commands that look after a workspace's releases."""

from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wordvec_tasks.core.errors import ReleaseError, SettingsError
from wordvec_tasks.core.urls import redact

from .options import Config, Debug, Folder, Json, Overrides, ReleaseId, chosen_settings, workspace_path
from .output import print_json, print_table, progress_bars

if TYPE_CHECKING:
    from wordvec_tasks.release.workspace import Workspace

app = typer.Typer()
command = partial(app.command, rich_help_panel="Keep")

Id = Annotated[str, typer.Argument(metavar="ID", help="A release's id, the start of one, latest or previous.")]


@command()
def releases(workspace: Folder = None, json: Json = False, debug: Debug = False) -> None:
    """List the releases, newest first."""
    space = _existing(workspace_path(workspace))
    rows = [_describe(space, id) for id in reversed(space.release_ids())]
    if json:
        print_json(rows)
    else:
        columns = "id", "published", "tokens", "ids", "state"
        print_table(([row[column] for column in columns] for row in rows), columns)


@command()
def promote(
    id: Id, config: Config = None, overrides: Overrides = None, workspace: Folder = None, debug: Debug = False
) -> None:
    """Make a release the latest: to accept one that was held back, or to roll back."""
    from wordvec_tasks.release import upkeep

    settings = chosen_settings(workspace, config, overrides=overrides)
    space = _existing(settings.workspace)
    with space.lock():
        id = space.resolve(id)
        # Readers of the mirror must see a rollback too.
        last_run = space.status(space.latest_id() or id)
        remembered = last_run.mirror if last_run.workspace == str(space.root) else None
        mirror = settings.publish.to if "to" in settings.publish.model_fields_set else remembered
        if mirror and "***" in mirror:
            raise SettingsError(f"latest is mirrored to {mirror}; give its credentials with --set publish.to=URL")
        left = space.latest_id()
        upkeep.promote(space, id, mirror)
        ids_now, ids_before = (_describe(space, release)["ids"] or 0 for release in (id, left or id))
    print(f"Release {id} is latest" + (f", here and at {redact(mirror)}." if mirror else "."))
    if last_run.mirror and not mirror:
        print(f"The mirror at {last_run.mirror} was left alone; --set publish.to=URL updates it.")
    if ids_before > ids_now:
        print(
            f"Release {left} had more ids, which the next refresh may give to other words. "
            f"If a model was trained on it, run once with --set vocabulary.extend={left}."
        )


@command()
def verify(release: ReleaseId = None, workspace: Folder = None, json: Json = False, debug: Debug = False) -> None:
    """Hash the files of every release, or of one, and compare them with its manifest."""
    from wordvec_tasks.release import upkeep

    space = _existing(workspace_path(workspace))
    ids = dict.fromkeys([space.resolve(release), *([] if release else space.release_ids())])
    problems = {id: upkeep.verify(space, id) for id in ids}
    if json:
        print_json([{"release": id, "ok": not found, "problems": found} for id, found in problems.items()])
    else:
        print_table((id, problem) for id, found in problems.items() for problem in found or ["whole"])
    if damaged := [id for id, found in problems.items() if found]:
        raise ReleaseError(f"damaged: {', '.join(damaged)}. `wordvec run` mends the files that it builds again")


@command()
def reproduce(
    id: Id, overrides: Overrides = None, workspace: Folder = None, json: Json = False, debug: Debug = False
) -> None:
    """Rebuild a release from its own documents and settings, and compare digests."""
    from ..server.connect import prefect_server

    settings = chosen_settings(workspace, overrides=overrides)
    id = _existing(settings.workspace).resolve(id)
    with prefect_server(settings.workspace), progress_bars():
        from ..reproduce_flow import reproduce

        result = reproduce(settings, id)
    if json:
        print_json(result)
    elif not result.different:
        print(f"Release {id} was reproduced: all {len(result.identical)} data files are identical.")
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
    workspace: Folder = None,
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Remove old releases, and the stored files that no remaining release needs."""
    from wordvec_tasks.release.upkeep import collect_garbage

    settings = chosen_settings(workspace)
    space = _existing(settings.workspace)
    with space.lock():
        collected = collect_garbage(space, settings.publish.keep if keep is None else keep, settings.vocabulary.extend)
    if json:
        print_json(collected)
        return
    megabytes = collected.freed_bytes / 1e6
    print(f"Releases removed: {len(collected.removed)}, kept: {len(collected.kept)}. Freed {megabytes:,.1f} MB.")
    if collected.in_use:
        print(f"Kept because a reader has them open: {', '.join(collected.in_use)}.")


def _existing(path: str) -> "Workspace":
    from wordvec_tasks.release.workspace import Workspace

    space = Workspace(path)
    if not space.exists():
        raise ReleaseError(f"{path} is not a workspace; make one with `wordvec run`, or name a --workspace")
    return space


def _describe(space: "Workspace", id: str) -> dict[str, Any]:
    from wordvec_tasks.release.workspace import read_manifest

    status, is_latest = space.status(id), id == space.latest_id()
    state = "latest" if is_latest else "rolled back" if status.rolled_back else status.held and f"held: {status.held}"
    try:
        statistics = read_manifest(space.releases / id).statistics
    except ReleaseError:
        statistics, state = {}, "damaged"
    published = datetime.fromtimestamp(status.published).astimezone().isoformat(" ", "seconds")
    sizes = {"tokens": statistics.get("tokens"), "ids": statistics.get("vocabulary", {}).get("size")}
    return {
        "id": id,
        "latest": is_latest,
        "published": published if status.published else None,
        **sizes,
        "state": state,
    }
